#include "core/features/space.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "core/metric/reference.h"

namespace knn {
namespace {

// Products are capped here, as infinity times a gap of 0 would be NaN.
constexpr double kLargest = std::numeric_limits<double>::max();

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
    scales_.insert(scales_.end(), count, schema_->weight(feature));
  }
  if (metric_.on_unit_vectors) {
    centers_.resize(scales_.size());
    factors_ = std::exchange(scales_, std::vector<double>(scales_.size() + 1, 1));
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

void Space::Finish(std::span<double> position) const {
  if (!metric_.on_unit_vectors) return;
  for (size_t axis = 0; axis < factors_.size(); ++axis) {
    position[axis] = std::clamp((position[axis] - centers_[axis]) * factors_[axis], -kLargest, kLargest);
  }
  position.back() = Normalize(position.first(factors_.size())) ? 0 : 1;
}

}  // namespace knn
