#include "core/features/frame.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/data/wide.h"

namespace knn {
namespace {

constexpr size_t kFewestSampleRows = 15;
constexpr size_t kSampleRows = 31;
// Far enough past Probe::kFar that a clamped row is never mistaken for a near one, and still a finite float.
constexpr double kClamp = 1e30;
constexpr float kInfinity = std::numeric_limits<float>::infinity();
constexpr float kRounding = 0x1p-24F;
// Keeps the lengths that the copy can tell apart clear of where the float64 reference underflows or overflows.
constexpr int kLargestExponent = 200;

double Median(std::span<double> values) {
  const auto middle = values.begin() + values.size() / 2;
  std::nth_element(values.begin(), middle, values.end());
  return *middle;
}

}  // namespace

Frame::Frame(const Embedding& rows)
    : space_(&rows.space()),
      center_(space_->axis_count()),
      rounding_(space_->metric().mapping == Mapping::kWhitened ? static_cast<float>(4 + center_.size()) / 2 * kRounding
                                                               : kRounding) {
  const size_t axes = center_.size();
  // Writers make the small segments, over and over.
  const size_t count = std::min(rows.size(), std::clamp(rows.size() / 16, kFewestSampleRows, kSampleRows));
  if (count == 0) return;
  Buffer<double> sample(count * axes);
  for (size_t i = 0; i < count; ++i) rows.Locate(i * rows.size() / count, std::span(sample).subspan(i * axes, axes));

  std::vector<double> column(count);
  for (size_t axis = 0; axis < axes; ++axis) {
    for (size_t i = 0; i < count; ++i) column[i] = sample[i * axes + axis];
    center_[axis] = Median(column);
  }
  std::vector<double> reach(count);
  for (size_t i = 0; i < count; ++i) {
    const std::span<double> gaps = std::span(sample).subspan(i * axes, axes);
    space_->ToGaps(gaps, center_);
    for (const double gap : gaps) reach[i] = std::max(reach[i], std::abs(gap));
  }
  if (const double spread = Median(reach); spread > 0) {
    per_unit_ = std::ldexp(1.0, -std::clamp(std::ilogb(spread), -kLargestExponent, kLargestExponent));
  }
}

KNN_WIDE void Frame::Compact(const Query& row, float* out) const {
  const std::span<const double> position = row.position;
  const auto round = [this](double gap) {
    return static_cast<float>(std::min(std::max(gap * per_unit_, -kClamp), kClamp));
  };
  if (space_->metric().mapping == Mapping::kWhitened) {
    std::vector<double> gaps(position.begin(), position.end());
    space_->ToGaps(gaps, center_);
    std::ranges::transform(gaps, out, round);
    return;
  }
  const double* const scales = space_->scales().data();
  for (size_t axis = 0; axis < position.size(); ++axis)
    out[axis] = round((position[axis] - center_[axis]) * scales[axis]);
}

// A product is that with the centre, which is the same for every row, plus that with the row's copy.
Frame::Gauge Frame::CompactQuery(const Query& query, double distance, float* out) const {
  if (ruler().norm != Norm::kDot) {
    Compact(query, out);
    return {.limit = LimitFor(distance)};
  }
  double largest = 0;
  double offset = 0;
  double magnitude = 0;
  for (size_t axis = 0; const double value : query.position) {
    largest = std::max(largest, std::abs(value));
    offset += value * center_[axis];
    magnitude += std::abs(value * center_[axis++]);
  }
  largest = std::max(largest, 1e-100);
  double squares = 0;
  for (const double value : query.position) squares += (value / largest) * (value / largest);
  const double per_length = (1 - 0x1p-20) / (largest * std::sqrt(std::max(squares, 1.0)));
  std::ranges::transform(query.position, out, [&](double value) { return static_cast<float>(value * per_length); });
  // The reference's products round as the offset does, and may underflow.
  const double doubt = static_cast<double>(axes() + 2) * 0x1p-51 * magnitude + 1e-300;
  const auto scaled = [&](double value) { return static_cast<float>(value * per_length * per_unit_); };
  const float slack = scaled(doubt);
  if (!(slack < Probe::kFar)) return {.limit = kInfinity, .slack = kInfinity};
  return {.limit = std::max(scaled(distance + offset), -Probe::kFar) + slack, .slack = slack};
}

float Frame::LimitFor(double distance) const {
  const double length = space_->LengthOf(distance) * per_unit_;
  return length < Probe::kFar ? static_cast<float>(length) : kInfinity;
}

// With e the rounding of a float, a computed length is off by at most (axes + 4) e of itself plus 2 e of the query's
// offset. Two lengths are compared, and half as much again covers the second-order terms and the limit's own rounding.
// Approximate powers, and the products of a whitening, each add some.
void Frame::Aim(Probe& probe) const {
  probe.ruler = ruler();
  probe.growth = 1 + 3 * static_cast<float>(probe.query.size() + (probe.ruler.norm == Norm::kLp ? 512 : 8)) * rounding_;
}

void Frame::Start(double distance, Probe& probe) const {
  Aim(probe);
  // No norm of the query exceeds this one.
  float offset = 0;
  for (const float value : probe.query) offset += std::abs(value);
  probe.slack = offset < Probe::kFar ? 6 * rounding_ * offset + Probe::kUnderflow : Probe::kFar;
  probe.Start(LimitFor(distance));
}

}  // namespace knn
