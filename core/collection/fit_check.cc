#include "core/collection/fit_check.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "core/data/status.h"
#include "core/features/fit.h"
#include "core/features/projector.h"
#include "core/features/space.h"
#include "knn/v1/limits.h"

namespace knn {
namespace {

// A width can span both signs, and a mean can round past the values that it is of.
constexpr double kLargest = 4 * limits::kMagnitude;

absl::Status CheckNumbers(const Schema& schema, const v1::FeatureFit& fit) {
  if (!fit.categories().empty() || fit.missing_category()) return Invalid("it holds numbers, but has categories");
  KNN_RETURN_IF_ERROR(CheckNumber("the median", fit.median(), -limits::kMagnitude));
  if (schema.spec().metric().has_jaccard() && (fit.median() < 0 || fit.median() > 1)) {
    return Invalid("the median is {}; under jaccard it is from 0 to 1", fit.median());
  }
  const bool in_range = schema.spec().scaling() == v1::SCALING_NONE
                            ? fit.center() == 0 && fit.width() == 1
                            : std::abs(fit.center()) <= kLargest && fit.width() > 0 && fit.width() <= kLargest;
  if (in_range) return absl::OkStatus();
  return Invalid("its scaling cannot have the center {} and the width {}", fit.center(), fit.width());
}

absl::Status CheckCategories(const v1::FeatureFit& fit) {
  const auto& categories = fit.categories();
  KNN_RETURN_IF_ERROR(CheckCount("the number of categories", categories.size(), limits::kCategories));
  for (const std::string& category : categories) {
    KNN_RETURN_IF_ERROR(CheckText("the category", category, /*may_be_empty=*/true));
  }
  const auto last = std::adjacent_find(categories.begin(), categories.end(), std::greater_equal());
  if (last == categories.end()) return absl::OkStatus();
  return Invalid("the category {} does not come after {}", Quote(last[1]), Quote(*last));
}

absl::Status CheckFeatures(const Schema& schema, const v1::Fit& fit) {
  if (std::cmp_not_equal(fit.features_size(), schema.feature_count())) {
    return Invalid("it has {} features; the spec has {}", fit.features_size(), schema.feature_count());
  }
  size_t categories = 0;
  for (size_t feature = 0; const v1::FeatureFit& fitted : fit.features()) {
    const bool nominal = schema.is_table() && schema.column(feature).type() == v1::COLUMN_TYPE_NOMINAL;
    const absl::Status status = nominal ? CheckCategories(fitted) : CheckNumbers(schema, fitted);
    if (!status.ok()) return At(fmt::format("feature {}", feature), status);
    categories += fitted.categories_size();
    ++feature;
  }
  return CheckCount("the number of categories over all columns", categories, limits::kTotalCategories);
}

// `axes` is 0 where no covariance is fitted.
absl::Status CheckWhitening(const v1::Fit& fit, size_t axes) {
  KNN_RETURN_IF_ERROR(CheckCount("under mahalanobis, the number of axes", axes, limits::kWhitenedDimensions));
  if (const size_t size = axes * (axes + 1) / 2; std::cmp_not_equal(fit.whitening_size(), size)) {
    return Invalid("the whitening has {} values; expected {}", fit.whitening_size(), size);
  }
  for (const double value : fit.whitening()) {
    KNN_RETURN_IF_ERROR(CheckNumber("a value of the whitening", value, -limits::kMagnitude));
  }
  for (size_t row = 0; row < axes; ++row) {
    if (fit.whitening(row * (row + 3) / 2) <= 0)
      return Invalid("the whitening's diagonal is not above 0 in row {}", row);
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status CheckFit(const std::shared_ptr<const Schema>& schema, const v1::Fit& fit, uint64_t sequence) {
  const size_t size = fit.ByteSizeLong();
  if (size == 0) return absl::OkStatus();  // None has been made.
  if (!NeedsFit(*schema) && !fit.has_projection()) return Invalid("these features take none");
  v1::Fit known = fit;
  known.DiscardUnknownFields();
  if (known.ByteSizeLong() != size) return Invalid("it has a part that this server does not know");
  if (fit.version() == 0 || fit.version() > sequence) {
    return Invalid("its version is {}; expected 1 to {}, the number of writes", fit.version(), sequence);
  }
  KNN_RETURN_IF_ERROR(CheckFeatures(*schema, fit));
  if (fit.has_projection()) {
    if (!fit.frozen()) return Invalid("it has a projection, but is not frozen");
    known.clear_projection();
    const absl::Status status = CheckProjection(*schema, fit.projection(), Space(schema, known).input_count());
    if (!status.ok()) return absl::InvalidArgumentError(status.message());
  }
  return CheckWhitening(fit, FitsCovariance(*schema) ? Space(schema, std::move(known)).axis_count() : 0);
}

}  // namespace knn
