#include "core/features/space.h"

#include <algorithm>
#include <limits>
#include <numeric>
#include <utility>

#include "core/data/wide.h"
#include "core/features/projector.h"
#include "core/features/whitening.h"
#include "core/metric/reference.h"
#include "knn/v1/limits.h"

namespace knn {
namespace {

// Products are capped here, as infinity times a gap of 0 would be NaN.
constexpr double kLargest = std::numeric_limits<double>::max();

// A pole, or a point of the date line, has one position under all its longitudes.
void ToSphere(double latitude, double longitude, std::span<double> position) {
  constexpr double kRadians = std::numbers::pi / 180;
  if (longitude >= 180) longitude -= 360;
  const double ring = std::abs(latitude) == 90 ? 0 : std::cos(latitude * kRadians);
  position[0] = ring * std::cos(longitude * kRadians);
  position[1] = ring * std::sin(longitude * kRadians);
  position[2] = std::sin(latitude * kRadians);
}

}  // namespace

Space::Space(std::shared_ptr<const Schema> schema, v1::Fit fit)
    : schema_(std::move(schema)), fit_(std::move(fit)), metric_(TraitsOf(schema_->spec().metric())) {
  v1::FeatureFit identity;
  identity.set_width(1);
  const auto fitted = [&](size_t feature) -> auto& {
    return fit_.features().empty() ? identity : fit_.features(feature);
  };
  for (const uint32_t feature : schema_->number_features()) {
    medians_.push_back(fitted(feature).median());
    centers_.push_back(fitted(feature).center());
    const double weight = fitted(feature).empty() ? 0 : schema_->weight(feature);
    scales_.push_back(std::min(weight / fitted(feature).width(), kLargest));
  }
  for (const uint32_t feature : schema_->nominal_features()) {
    first_axes_.push_back(scales_.size());
    const size_t count = fitted(feature).categories_size() + (fitted(feature).missing_category() ? 1 : 0);
    scales_.insert(scales_.end(), metric_.ruler.norm == Norm::kHamming ? 1 : count, schema_->weight(feature));
  }
  input_scales_ = scales_;
  input_centers_ = centers_;
  input_centers_.resize(scales_.size());
  if (fit_.has_projection()) {
    scales_.assign(ComponentCount(fit_.projection()), 1);
    centers_.assign(scales_.size(), 0);
  }
  scales_.insert(scales_.end(), schema_->spec().text().length(), 1);
  if (metric_.mapping == Mapping::kSphere) scales_.assign(3, 1);
  if (const auto& given = schema_->spec().metric().mahalanobis().covariance(); !given.empty()) {
    whitening_ = WhitenCovariance(std::span(given.data(), given.size()), scales_.size()).value().triangle;
  } else {
    whitening_.assign(fit_.whitening().begin(), fit_.whitening().end());
  }
  const bool unit = metric_.mapping == Mapping::kUnit;
  const bool is_identity = std::ranges::all_of(scales_, [](double scale) { return scale == 1; }) &&
                           std::ranges::all_of(centers_, [](double center) { return center == 0; });
  // These have no gaps to scale.
  if (unit || metric_.ruler.norm == Norm::kJaccard ||
      (!is_identity && (metric_.ruler.norm == Norm::kDot || metric_.ruler.norm == Norm::kHamming))) {
    centers_.resize(scales_.size());
    factors_ = std::exchange(scales_, std::vector<double>(scales_.size() + (unit ? 1 : 0), 1));
  }
  // A table of nominal columns has no axes before its first fit. One that is always 0 spares every loop that case.
  if (scales_.empty()) scales_.push_back(1);
}

uint32_t Space::AxisOf(size_t slot, std::optional<std::string_view> category) const {
  if (fit_.features().empty()) return kNoAxis;
  const v1::FeatureFit& fitted = fit_.features(schema_->nominal_features()[slot]);
  const auto& known = fitted.categories();
  if (!category) return fitted.missing_category() ? first_axes_[slot] + known.size() : kNoAxis;
  const auto found = std::lower_bound(known.begin(), known.end(), *category);
  return found != known.end() && *found == *category ? first_axes_[slot] + (found - known.begin()) : kNoAxis;
}

KNN_WIDE void Space::Finish(std::span<double> position) const {
  if (const std::optional<uint32_t> latitude = schema_->latitude()) {
    return ToSphere(position[*latitude], position[1 - *latitude], position);
  }
  // No sum of products of such values overflows.
  const double largest = metric_.ruler.norm == Norm::kDot ? limits::kMagnitude : kLargest;
  for (size_t axis = 0; axis < factors_.size(); ++axis) {
    position[axis] = std::min(std::max((position[axis] - centers_[axis]) * factors_[axis], -largest), largest);
  }
  if (metric_.ruler.norm == Norm::kJaccard) {
    for (double& value : position) value = std::ceil(value);  // The median of an even split is a half.
  }
  if (metric_.mapping == Mapping::kUnit) position.back() = Normalize(position.first(factors_.size())) ? 0 : 1;
}

void Space::Scale(std::span<double> inputs) const {
  for (size_t i = 0; i < inputs.size(); ++i) {
    inputs[i] = std::clamp((inputs[i] - input_centers_[i]) * input_scales_[i], -limits::kMagnitude, limits::kMagnitude);
  }
}

void Space::ToGaps(std::span<double> position, std::span<const double> from) const {
  for (size_t axis = 0; axis < position.size(); ++axis) {
    position[axis] =
        std::clamp((position[axis] - from[axis]) * scales_[axis], -2 * limits::kMagnitude, 2 * limits::kMagnitude);
  }
  // Each row of the triangle reads only the axes up to its own, so from the last one up it works in place.
  for (size_t end = whitening_.size(), count = position.size(); end > 0; end -= count--) {
    position[count - 1] = std::inner_product(&whitening_[end - count], whitening_.data() + end, position.begin(), 0.0);
  }
}

}  // namespace knn
