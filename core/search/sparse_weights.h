// Every sparse metric falls as the product of two rows' weights grows.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/metric/sparse_reference.h"

namespace knn {

// Over all the rounding of a product, as a share of the two lengths' product.
inline constexpr double kProductError = 1e-6;

enum class SparseMetric { kCosine, kDot, kEuclidean, kJaccard };

inline SparseMetric SparseMetricOf(const MetricTraits& metric) {
  if (metric.ruler.norm == Norm::kDot) return SparseMetric::kDot;
  if (metric.ruler.norm == Norm::kJaccard) return SparseMetric::kJaccard;
  return metric.mapping == Mapping::kUnit ? SparseMetric::kCosine : SparseMetric::kEuclidean;
}

// What a row's products are taken of: 1 under jaccard, a unit vector's values under cosine, and otherwise the values.
struct SparseWeights {
  SparseWeights(SparseMetric kind, const SparseRows& rows, size_t row)
      : is_set(kind == SparseMetric::kJaccard),
        squares(is_set ? rows.end(row) - rows.begin(row) : SquaresOf(rows, row)) {
    if (kind == SparseMetric::kCosine && squares > 0) factor = 1 / std::sqrt(std::exchange(squares, 1));
  }
  double Of(float value) const { return is_set ? 1 : value * factor; }

  bool is_set;
  double squares;
  double factor = 1;
};

// The least distance between two rows with these squared weights, whose product is no more than that given.
inline double LeastDistance(SparseMetric metric, double product, double squares, double other_squares) {
  product += kProductError * std::sqrt(squares * other_squares);
  if (metric == SparseMetric::kCosine) return 1 - product;
  if (metric == SparseMetric::kDot) return -product;
  const double apart = std::max((squares + other_squares) * (1 - kProductError) - 2 * product, 0.0);
  return metric == SparseMetric::kEuclidean ? std::sqrt(apart) : JaccardOf(apart, apart + product);
}

}  // namespace knn
