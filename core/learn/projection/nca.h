#pragma once

#include "core/learn/projection/linear.h"

namespace knn {

// Neighbourhood components analysis: the map under which a point that picks a neighbour, the nearer the likelier, most
// often picks one of its own class. The arguments are as for Lda, but `components` is at least 1. An iteration compares
// all pairs, so it learns from a sample of up to limits::kNcaPoints.
absl::StatusOr<LinearMap> Nca(const Eigen::MatrixXd& points, std::span<const uint32_t> classes, size_t components,
                              const Job& job);

}  // namespace knn
