#pragma once

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "core/data/points.h"
#include "knn/v1/point.pb.h"

namespace knn {

// Checks the features in a request and appends them to a Rows. An error names the row, the column and the value, and
// leaves the Rows unusable.
class RowsReader {
 public:
  // Both must outlive the reader, and `rows` must be empty.
  RowsReader(const Schema& schema, Rows* rows);

  absl::Status Read(const v1::Features& features);
  absl::Status Read(const v1::Point& point);

 private:
  absl::Status ReadVector(const v1::Vector& vector);
  absl::Status ReadVectors(const v1::VectorBatch& batch);
  absl::Status ReadRow(const google::protobuf::Struct& row);
  absl::Status ReadRows(const v1::RowBatch& batch);
  absl::Status ReadColumn(const v1::ColumnValues& values, size_t feature, size_t first_row);

  absl::Status AppendVectors(std::span<const float> values, size_t dimensions);
  // Adds table rows in which everything is missing.
  absl::Status AppendBlankRows(size_t count);
  absl::Status CheckRoom(bool table, size_t count) const;
  absl::Status SetNumber(size_t row, size_t feature, double number);
  absl::Status SetText(size_t row, size_t feature, const std::string& text);
  absl::Status AtCell(size_t row, size_t feature, const absl::Status& error) const;

  const Schema& schema_;
  Rows& rows_;
  std::vector<Coder> coders_;  // One for each nominal column.
};

}  // namespace knn
