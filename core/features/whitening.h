// The matrix that turns Mahalanobis distance into Euclidean.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "absl/status/statusor.h"

namespace knn {

struct Whitening {
  // The inverse of the covariance's Cholesky factor: its lower triangle, row by row.
  std::vector<double> triangle;
  // The covariance was singular, so each direction without variance was given a correlation of 1 with itself. Distances
  // along the others are not affected.
  bool regularized = false;
};

// For a given covariance of `axes` rows. INVALID_ARGUMENT unless it is symmetric and positive definite.
absl::StatusOr<Whitening> WhitenCovariance(std::span<const double> covariance, size_t axes);

// For the sample covariance (n - 1) of rows of `axes` finite values, whatever their order. Overwrites them.
Whitening WhitenSample(std::span<double> rows, size_t axes);

}  // namespace knn
