#pragma once

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "core/data/points.h"
#include "knn/v1/point.pb.h"

namespace knn {

// The part of RowsReader that reads table rows.
class TableReader {
 public:
  // The rows of a batch: as many as its longest column has.
  static size_t CountRows(const v1::RowBatch& batch);

  TableReader(const Schema& schema, Rows* rows);

  absl::Status Read(const google::protobuf::Struct& row);
  absl::Status Read(const v1::RowBatch& batch);

 private:
  absl::Status ReadColumn(const v1::ColumnValues& values, size_t feature, size_t first_row);
  // Adds rows in which everything is missing.
  void AppendBlankRows(size_t count);
  absl::Status SetNumber(size_t row, size_t feature, double number);
  absl::Status SetText(size_t row, size_t feature, const std::string& text);
  absl::Status AtCell(size_t row, size_t feature, const absl::Status& error) const;

  const Schema& schema_;
  Rows& rows_;
  std::vector<Coder> coders_;  // One for each nominal column.
};

}  // namespace knn
