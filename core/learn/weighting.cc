#include "core/learn/weighting.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace knn {
namespace {

double Median(std::span<const double> sorted) {
  return std::midpoint(sorted[(sorted.size() - 1) / 2], sorted[sorted.size() / 2]);
}

// Weights are relative to the nearest neighbour that counts, so they neither overflow nor all underflow.
void WeighDistances(const v1::Weighting& weighting, std::span<const double> distances, std::span<double> weights) {
  const size_t first = std::ranges::find_if(weights, [](double weight) { return weight > 0; }) - weights.begin();
  if (first == weights.size()) return;
  const double nearest = distances[first];
  const double sigma = weighting.gaussian().has_sigma() ? weighting.gaussian().sigma() : Median(distances);
  const bool only_zeros_count = weighting.has_gaussian() ? sigma == 0 : distances.front() == 0;
  for (size_t i = first; i < weights.size(); ++i) {
    const double distance = distances[i];
    if (only_zeros_count) {
      if (distance != 0) weights[i] = 0;
    } else if (distance == nearest) {
      continue;
    } else if (std::isinf(distance)) {
      weights[i] = 0;
    } else if (weighting.has_gaussian()) {
      weights[i] *= std::exp(-((distance - nearest) / sigma) * (std::midpoint(distance, nearest) / sigma));
    } else {
      const double ratio = nearest / distance;
      weights[i] *= weighting.has_inverse_square() ? ratio * ratio : ratio;
    }
  }
}

}  // namespace

bool Weigh(const v1::Weighting& weighting, std::span<const double> distances, std::span<double> weights) {
  if (!weighting.has_uniform()) WeighDistances(weighting, distances, weights);
  return std::ranges::any_of(weights, [](double weight) { return weight > 0; });
}

}  // namespace knn
