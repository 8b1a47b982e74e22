// Projections that are eigenvectors. Each takes centred points, one in each column, of a size near 1 and not all 0.
// `components` is 0 for the usual number, and no more than the rows. The largest coefficient of each is positive.
#pragma once

#include <Eigen/Core>
#include <cstdint>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "core/learn/job.h"

namespace knn {

struct LinearMap {
  Eigen::MatrixXd matrix;      // A row for each component.
  std::vector<double> shares;  // Of the variance, if the method ranks its components.
};

// The rows are of length 1.
absl::StatusOr<LinearMap> Pca(const Eigen::MatrixXd& points, size_t components, const Job& job);

// Each component has a variance of 1 within the classes, which are numbered without gaps. As in scikit-learn, a
// direction in which no class varies is left out.
absl::StatusOr<LinearMap> Lda(const Eigen::MatrixXd& points, std::span<const uint32_t> classes, size_t components,
                              const Job& job);

}  // namespace knn
