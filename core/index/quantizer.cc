#include "core/index/quantizer.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

namespace knn {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();
// Sixteen roundings of a float, more than any score or any value on its way to a code goes through.
constexpr float kRoundings = 0x1p-20F;
constexpr float kTopCode = 255;
constexpr float kSmallestStep = 0x1p-70F;

// A total of this many floats is off by less than this factor.
float Widening(size_t axes) { return 1 + kRoundings + static_cast<float>(axes) * 0x1p-23F; }

}  // namespace

Quantizer::Quantizer(Norm norm, size_t axes, float rounding, const Matrix& sample)
    : norm_(norm), axes_(axes), rounding_(rounding) {
  if (norm == Norm::kL1 || norm == Norm::kMax) FitGrid(sample);
}

// Tries steps that cover the widest axis, the next widest, the fourth widest and so on, and keeps the one that loses
// the least on a typical row. Whole numbers with a range of 255 lose nothing.
void Quantizer::FitGrid(const Matrix& sample) {
  struct Extent {
    float low;
    float high;
    float middle;
  };
  std::vector<Extent> extents(axes_);
  std::vector<float> ranges(axes_);
  std::vector<float> column(sample.size());
  for (size_t axis = 0; axis < axes_; ++axis) {
    for (size_t row = 0; row < column.size(); ++row) column[row] = std::clamp(sample.row(row)[axis], -kWild, kWild);
    std::ranges::sort(column);
    // A value far beyond the bulk is left outside.
    const float low = column[column.size() / 16];
    const float high = column[column.size() - 1 - column.size() / 16];
    const float room = high > low ? 16 * (high - low) : kInfinity;
    extents[axis] = {*std::ranges::lower_bound(column, low - room), std::ranges::upper_bound(column, high + room)[-1],
                     column[column.size() / 2]};
    ranges[axis] = extents[axis].high - extents[axis].low;
  }
  std::ranges::sort(ranges, std::greater());

  lows_.assign(PaddedAxes(axes_), 0);
  const auto lay = [&](float range) {
    step_ = std::max(range / kTopCode, kSmallestStep);
    grid_reach_ = 0;
    for (size_t axis = 0; const Extent& extent : extents) {
      const float spare = std::floor((range - (extent.high - extent.low)) / step_ / 2) * step_;
      lows_[axis] = spare >= 0 ? extent.low - spare
                               : std::max(extent.low, std::min(extent.middle - range / 2, extent.high - range));
      grid_reach_ += std::abs(lows_[axis++]) + kTopCode * step_;
    }
  };
  Buffer<uint32_t> quads(PaddedAxes(axes_) / 4);
  float best = ranges.front();
  float least = kInfinity;
  for (size_t rank = 1; rank <= axes_; rank *= 2) {
    lay(ranges[rank - 1]);
    for (size_t row = 0; row < column.size(); ++row) {
      const Result result = OnGrid(sample.row(row), quads.data());
      column[row] = 2 * result.coded.radius + result.excess;
    }
    const auto typical = column.begin() + column.size() * 7 / 8;
    std::ranges::nth_element(column, typical);
    if (*typical < least) best = ranges[rank - 1];
    least = std::min(least, *typical);
  }
  lay(best);
}

Quantizer::Result Quantizer::OnGrid(const float* values, uint32_t* quads) const {
  const Rounding rounding = CodeKernelsFor(norm_).quantize(
      {values, lows_.size()},
      {.lows = lows_.data(), .per_step = 1 / step_, .lowest = 0, .highest = kTopCode, .zero = 0}, quads);
  const float excess = rounding.excess * step_ * Widening(axes_);
  const float reach = grid_reach_ + excess;
  const float radius = rounding.error * step_ * Widening(axes_) + (kRoundings + rounding_) * reach + Probe::kUnderflow;
  return {.coded = {.step = step_,
                    .bias = norm_ == Norm::kL1 ? step_ * static_cast<float>(rounding.sum) : 0,
                    .radius = reach < kWild ? radius : kInfinity},
          .excess = excess};
}

Quantizer::Result Quantizer::OnOwnStep(const float* values, int range, int32_t zero, uint32_t* quads,
                                       int32_t& sum) const {
  const CodeKernels& kernels = CodeKernelsFor(norm_);
  const std::span<const float> padded(values, PaddedAxes(axes_));
  const float largest = kernels.largest(padded);
  const auto top = static_cast<float>(range);
  const float step = std::max(largest / top, kSmallestStep);
  const Rounding rounding = kernels.quantize(
      padded, {.lows = nullptr, .per_step = 1 / step, .lowest = -top, .highest = top, .zero = zero}, quads);
  sum = rounding.sum;
  if (!(largest < kWild)) return {.coded = {.step = 0, .bias = 0, .radius = kInfinity}};

  const auto squares = static_cast<float>(rounding.squares);
  const float length = step * std::sqrt(squares);
  const float lost = step * std::sqrt(rounding.error) * Widening(axes_);
  // Under kL2 a score is a difference of squares, so its rounding can move a length by the root of that share.
  const float share =
      (norm_ == Norm::kL2 ? std::sqrt(kRoundings) : kRoundings) + rounding_ * std::sqrt(static_cast<float>(axes_));
  return {.coded = {.step = step,
                    .bias = norm_ == Norm::kL2 ? step * (step * squares) : length * Widening(0),
                    .radius = lost + share * (length + lost) + Probe::kUnderflow}};
}

Quantizer::Result Quantizer::EncodeRow(const float* values, float error, uint32_t* quads) const {
  int32_t sum = 0;
  Result result = has_grid() ? OnGrid(values, quads) : OnOwnStep(values, 127, 128, quads, sum);
  result.coded.radius += error;
  return result;
}

float Quantizer::EncodeQuery(const float* values, float error, uint32_t* quads, CodeProbe& probe) const {
  int32_t sum = 0;
  const Result result =
      has_grid() ? OnGrid(values, quads) : OnOwnStep(values, CodeKernelsFor(norm_).query_range, 0, quads, sum);
  probe.quads = quads;
  probe.first_match = -128 * sum;  // Undoes the zero of the rows' codes.
  probe.coded = result.coded;
  probe.coded.radius += error;
  if (has_grid()) {
    probe.coded.step = norm_ == Norm::kL1 ? -2 : 1;
  } else {
    probe.coded.step *= norm_ == Norm::kL2 ? -2 : -1;
  }
  return result.excess;
}

}  // namespace knn
