#pragma once

#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "client/cpp/split.h"
#include "knn/v1/point.pb.h"

namespace knn::client {

// The rows of a packed batch whose arrays are known to agree. The batch must outlive it, unchanged.
class PackedRows {
 public:
  // INVALID_ARGUMENT if the features are not a batch, or if its arrays disagree.
  static absl::StatusOr<PackedRows> Of(const v1::Features& batch);
  // The same for dense vectors, one after another.
  static absl::StatusOr<PackedRows> Of(std::span<const float> vectors, size_t dimensions);

  size_t size() const { return size_; }

  // Upper bounds on the encoded size of the batch apart from its rows, and of one row. A cell of a vector or a table
  // takes two bytes or more, so a part within the limit on bytes is within the limit on cells.
  size_t FixedBytes() const;
  size_t RowBytes(size_t row) const;

  v1::Features Copy(Part part) const;

 private:
  explicit PackedRows(const v1::Features& batch) : batch_(&batch) {}

  // These find the rows, or say why the arrays disagree.
  absl::Status Measure();
  absl::Status MeasureEven(size_t items, size_t width, const char* unit);
  absl::Status MeasureCounted(const google::protobuf::RepeatedField<uint32_t>& counts, size_t items, const char* unit);
  absl::Status MeasureTable();

  // Where some rows lie in the batch's arrays.
  Part Items(Part rows) const;

  const v1::Features* batch_;
  std::span<const float> vectors_;
  size_t size_ = 0;
  // The items in each row, unless rows vary. `starts_` then has each row's first item, and the end of the last.
  size_t width_ = 1;
  std::vector<size_t> starts_;
};

}  // namespace knn::client
