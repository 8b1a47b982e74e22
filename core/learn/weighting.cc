#include "core/learn/weighting.h"

#include <algorithm>
#include <cmath>
#include <limits>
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
  // The distances are sorted, so each case is a range, and the loop over those that are scaled has no branch.
  const auto place_after = [&](double bound) { return std::ranges::upper_bound(distances, bound) - distances.begin(); };
  const bool only_zeros_count = weighting.has_gaussian() ? sigma == 0 : distances.front() == 0;
  const size_t begin = place_after(only_zeros_count ? 0 : nearest);
  const size_t end =
      only_zeros_count ? begin : std::max<size_t>(begin, place_after(std::numeric_limits<double>::max()));
  std::ranges::fill(weights.subspan(end), 0);
  const auto scale = [&](auto factor) {
    for (size_t i = begin; i < end; ++i) weights[i] *= factor(distances[i]);
  };
  if (weighting.has_gaussian()) {
    scale([&](double one) { return std::exp(-((one - nearest) / sigma) * (std::midpoint(one, nearest) / sigma)); });
  } else if (weighting.has_inverse_square()) {
    scale([&](double one) { return (nearest / one) * (nearest / one); });
  } else {
    scale([&](double one) { return nearest / one; });
  }
}

}  // namespace

bool Weigh(const v1::Weighting& weighting, std::span<const double> distances, std::span<double> weights) {
  if (!weighting.has_uniform()) WeighDistances(weighting, distances, weights);
  return std::ranges::any_of(weights, [](double weight) { return weight > 0; });
}

}  // namespace knn
