// Checking and applying a learned projection. core/learn/projection learns one.
#pragma once

#include <cstddef>
#include <span>

#include "absl/status/status.h"
#include "core/data/schema.h"
#include "knn/v1/projection.pb.h"

namespace knn {

using ProjectionSteps = google::protobuf::RepeatedPtrField<v1::ProjectionStep>;

inline bool Selects(v1::ProjectionMethod method) {
  return method == v1::PROJECTION_METHOD_MUTUAL_INFORMATION || method == v1::PROJECTION_METHOD_CHI_SQUARED;
}

// Refuses features or a metric that cannot be projected, and steps that are not valid in themselves.
absl::Status CheckSteps(const Schema& schema, const ProjectionSteps& steps);

// Refuses that, and a projection from outside that is not safe to apply to rows of `inputs` values.
absl::Status CheckProjection(const Schema& schema, const v1::Projection& projection, size_t inputs);

size_t ComponentCount(const v1::Projection& projection);

// Writes the components of one scaled row. It adds in a fixed order, so a row has one position in every batch. Values
// within limits::kMagnitude give components within it.
void Project(const v1::Projection& projection, std::span<const double> scaled, std::span<double> components);

}  // namespace knn
