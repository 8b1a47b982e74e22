// Between points and the API's messages.
#pragma once

#include "absl/status/statusor.h"
#include "core/data/points.h"
#include "knn/v1/point_service.pb.h"

namespace knn {

// The request's points in its order, with an empty id where it gave none. An error names the row at fault.
absl::StatusOr<Points> ReadPoints(const Schema& schema, const v1::UpsertPointsRequest& request);

// Fills an empty message with a point as it was given.
void WritePoint(const Schema& schema, const Points& points, size_t row, v1::Point& out);

}  // namespace knn
