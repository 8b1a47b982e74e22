#include "core/search/landmarks.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <vector>

#include "core/index/blocks.h"
#include "core/metric/code_kernels.h"
#include "core/metric/ranked.h"

namespace knn {
namespace {

constexpr size_t kLandmarks = 128;
constexpr size_t kMostAxes = 63;
constexpr double kLargest = 1e15;

}  // namespace

Landmarks::Landmarks(const Embedding& rows, std::span<const uint32_t> order) {
  if (!rows.space().has_positions()) return;
  std::vector<double> position(rows.space().axis_count());
  const auto locate = [&](size_t landmark) {
    const size_t place = (2 * landmark + 1) * rows.size() / (2 * kLandmarks);
    return rows.LocateStored(order.empty() ? place : order[place], position);
  };
  locate(kLandmarks / 2);
  const size_t count = std::min(position.size(), kMostAxes);
  for (size_t i = 0; i < count; ++i) {
    const size_t axis = i * position.size() / count;
    axes_.push_back({.number = axis, .center = position[axis], .scale = rows.space().scales()[axis]});
  }
  Matrix landmarks{.axes = count + 1, .values = Buffer<float>(kLandmarks * (count + 1))};
  for (size_t i = 0; i < kLandmarks; ++i) {
    float* const values = &landmarks.values[i * landmarks.axes];
    Sample(locate(i), values);
    values[count] = std::inner_product(values, values + count, values, 0.0F);
    for (float& value : std::span(values, count)) value *= -2;
  }
  blocks_ = ToBlocks(landmarks, {});
}

void Landmarks::Sample(const Query& row, float* values) const {
  for (const Axis& axis : axes_) {
    const double gap = (row.position[axis.number] - axis.center) * axis.scale;
    *values++ = static_cast<float>(std::min(std::max(gap, -kLargest), kLargest));
  }
}

uint32_t Landmarks::Nearest(const Query& query) const {
  if (axes_.empty()) return 0;
  std::array<float, kMostAxes + 1> values;
  Sample(query, values.data());
  values[axes_.size()] = 1;
  alignas(kCacheLine) std::array<float, kLandmarks> scores;
  CodeKernelsFor(Norm::kL2).multiply(blocks_.data(), kLandmarks / kBlockRows, axes_.size() + 1, values.data(), 0, 1,
                                     scores.data());
  return PlaceOfLeast(scores);
}

}  // namespace knn
