#pragma once

#include <string_view>

#include "absl/status/status.h"
#include "core/data/points.h"
#include "core/data/table_reader.h"
#include "knn/v1/point.pb.h"

namespace knn {

// Checks the features in a request and appends them to a Rows. An error names the row, the column and the value, and
// leaves the Rows unusable.
class RowsReader {
 public:
  // Both must outlive the reader, and `rows` must be empty.
  RowsReader(const Schema& schema, Rows* rows) : schema_(schema), rows_(*rows), table_(schema, rows) {}

  // Ids are refused.
  absl::Status Read(const v1::Features& features);
  absl::Status Read(const v1::Point& point);

 private:
  // The forms that a Point and a Features share.
  template <typename Message>
  absl::Status ReadOne(const Message& message);

  // Checks that the collection takes `count` more rows of this kind.
  absl::Status Admit(FeatureKind kind, size_t count) const;
  absl::Status AppendVectors(const google::protobuf::RepeatedField<float>& given, size_t dimensions);
  absl::Status AppendBits(std::string_view digits);
  absl::Status AppendBits(const v1::BitBatch& batch);
  absl::Status AppendText(std::string_view text);

  const Schema& schema_;
  Rows& rows_;
  TableReader table_;
};

}  // namespace knn
