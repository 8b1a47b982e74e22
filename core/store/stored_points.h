// Between points in memory and their stored form.
#pragma once

#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "core/data/points.h"
#include "knn/store/v1/records.pb.h"

namespace knn {

// Makes store::v1::StoredPoint messages, and keeps its memory from one to the next.
class PointEncoder {
 public:
  // Valid until the next call.
  const store::v1::StoredPoint& Of(const Schema& schema, const Points& points, size_t row);

 private:
  store::v1::StoredPoint stored_;
};

TextColumn EncodePoints(const Schema& schema, const Points& points);

// Appends stored points to a Points.
class PointDecoder {
 public:
  // Both must outlive the decoder, and `points` must be empty.
  PointDecoder(const Schema& schema, Points* points);

  // DATA_LOSS if the record does not fit the schema, or holds what no request could have stored under any metric.
  absl::Status Append(std::string_view id, std::string_view encoded);

 private:
  bool FitsSchema() const;

  const Schema& schema_;
  Points& points_;
  Coder labels_;
  std::vector<Coder> categories_;
  store::v1::StoredPoint stored_;
};

}  // namespace knn
