// Changing what a point has besides its features.
#pragma once

#include "absl/status/status.h"
#include "knn/v1/point_service.pb.h"

namespace knn {

// Refuses an update that has no id, changes nothing, or contradicts itself.
absl::Status CheckUpdate(const v1::PointUpdate& update);

// The values are checked when the point is read.
void ApplyUpdate(const v1::PointUpdate& update, v1::Point& point);

}  // namespace knn
