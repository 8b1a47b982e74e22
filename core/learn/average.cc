#include "core/learn/average.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/learn/weighting.h"

namespace knn {
namespace {

// All weights are above 0.
double Median(std::span<Observation> observations, double total) {
  std::ranges::sort(observations, {}, &Observation::value);
  double below = 0;
  for (size_t i = 0; i + 1 < observations.size(); ++i) {
    below += observations[i].weight;
    const double excess = below / total - 0.5;
    if (excess > kWeightTolerance) return observations[i].value;
    if (excess >= -kWeightTolerance) return std::midpoint(observations[i].value, observations[i + 1].value);
  }
  return observations.back().value;
}

}  // namespace

Estimate Average(std::span<Observation> observations, v1::Average average) {
  observations =
      observations.first(observations.size() - std::ranges::remove(observations, 0, &Observation::weight).size());
  // With the largest weight at 1 no product overflows, and equal weights give the plain mean to the last bit.
  const double largest = std::ranges::max(observations, {}, &Observation::weight).weight;
  double total = 0;
  double sum = 0;
  for (Observation& observation : observations) {
    observation.weight /= largest;
    total += observation.weight;
    sum += observation.weight * observation.value;
  }
  const auto [lowest, highest] = std::ranges::minmax(observations, {}, &Observation::value);
  const double mean = std::clamp(sum / total, lowest.value, highest.value);
  double squares = 0;
  for (const auto [value, weight] : observations) squares += weight * (value - mean) * (value - mean);
  return {.value = average == v1::AVERAGE_MEDIAN ? Median(observations, total) : mean,
          .deviation = std::sqrt(squares / total)};
}

}  // namespace knn
