#include "core/features/fit.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/features/embedding.h"
#include "core/features/whitening.h"
#include "core/metric/sort.h"
#include "core/parallel/parallel_for.h"

namespace knn {
namespace {

constexpr double kEpsilon = std::numeric_limits<double>::epsilon();

// Interpolates between neighbouring values, as NumPy does.
double Quantile(std::span<const double> sorted, double share) {
  const double place = share * static_cast<double>(sorted.size() - 1);
  const auto below = static_cast<size_t>(place);
  const double low = sorted[below];
  const double high = sorted[std::min(below + 1, sorted.size() - 1)];
  const double part = place - static_cast<double>(below);
  return part == 0.5 ? (low + high) / 2 : low + (high - low) * part;
}

// Carries each addition's rounding error along (Knuth's two-sum), so that long columns lose no digits.
template <typename Term>
double MeanOf(std::span<const double> values, Term term) {
  double sum = 0;
  double lost = 0;
  for (const double value : values) {
    const double addend = term(value);
    const double next = sum + addend;
    const double added = next - sum;
    lost += (sum - (next - added)) + (addend - added);
    sum = next;
  }
  return (sum + lost) / static_cast<double>(values.size());
}

void FitZScore(std::span<const double> sorted, v1::FeatureFit& fit) {
  const double range = sorted.back() - sorted.front();
  const double mean = range == 0 ? sorted.front() : MeanOf(sorted, [](double value) { return value; });
  fit.set_center(mean);
  if (range < std::numeric_limits<double>::min()) return;
  // Squares are taken in units near the range, where they neither overflow nor underflow.
  const double per_unit = std::ldexp(1.0, -std::ilogb(range));
  const auto square = [&](double value) { return ((value - mean) * per_unit) * ((value - mean) * per_unit); };
  const double deviation = std::sqrt(MeanOf(sorted, square)) / per_unit;
  // As in scikit-learn, a deviation that summing could have produced by rounding counts as none.
  if (deviation > static_cast<double>(sorted.size()) * kEpsilon * std::abs(mean)) fit.set_width(deviation);
}

void FitScaler(v1::Scaling scaling, std::span<const double> sorted, v1::FeatureFit& fit) {
  const auto set = [&](double center, double width) {
    fit.set_center(center);
    if (width >= 10 * kEpsilon) fit.set_width(width);  // Below this scikit-learn takes the feature for constant.
  };
  switch (scaling) {
    case v1::SCALING_Z_SCORE:
      return FitZScore(sorted, fit);
    case v1::SCALING_MIN_MAX:
      return set(sorted.front(), sorted.back() - sorted.front());
    case v1::SCALING_MAX_ABS:
      return set(0, std::max(-sorted.front(), sorted.back()));
    case v1::SCALING_ROBUST:
      return set(fit.median(), Quantile(sorted, 0.75) - Quantile(sorted, 0.25));
    default:
      return;
  }
}

// `values` is scratch space.
void FitNumbers(const Schema& schema, const Rows& rows, size_t slot, Buffer<double>& values, v1::FeatureFit& fit) {
  values.resize(rows.size);
  size_t present = 0;
  for (size_t row = 0; row < rows.size; ++row) {
    // Adding 0 turns -0 into 0: the two sort as equals, so either could otherwise be the median.
    values[present] = (schema.is_table() ? rows.numbers_of(row)[slot] : rows.vector(row)[slot]) + 0.0;
    present += std::isnan(values[present]) ? 0 : 1;
  }
  values.resize(present);
  fit.set_width(1);
  fit.set_empty(values.empty());
  if (values.empty()) return;
  Sort(values);
  fit.set_median(Quantile(values, 0.5));
  values.insert(values.begin() + present / 2, rows.size - present, fit.median());
  FitScaler(schema.spec().scaling(), values, fit);
}

void FitCategories(const CodedColumn& column, v1::FeatureFit& fit) {
  for (size_t code = 0; code < column.dictionary.size(); ++code) {
    fit.add_categories(std::string(column.dictionary[code]));
  }
  std::sort(fit.mutable_categories()->begin(), fit.mutable_categories()->end());
  fit.set_missing_category(std::ranges::find(column.codes, CodedColumn::kMissing) != column.codes.end());
}

// `space` has the rest of the fit.
void FitCovariance(const Space& space, const Rows& rows, v1::Fit& fit) {
  const Embedding embedding(space, rows);
  const size_t axes = space.axis_count();
  Buffer<double> sample(rows.size * axes);
  std::vector<double> origin(axes);
  std::ranges::copy(space.medians(), origin.begin());
  for (size_t row = 0; row < rows.size; ++row) {
    const std::span<double> values = std::span(sample).subspan(row * axes, axes);
    embedding.Locate(row, values);
    space.ToGaps(values, origin);
  }
  const Whitening whitening = WhitenSample(sample, axes);
  fit.mutable_whitening()->Add(whitening.triangle.begin(), whitening.triangle.end());
  fit.set_regularized(whitening.regularized);
}

v1::Fit FitFeatures(const Schema& schema, const Rows& rows) {
  v1::Fit fit;
  fit.set_point_count(rows.size);
  for (size_t feature = 0; feature < schema.feature_count(); ++feature) fit.add_features();
  ParallelFor(rows.width, 20'000 / (rows.size + 1), [&](size_t begin, size_t end) {
    Buffer<double> values;
    for (size_t slot = begin; slot < end; ++slot) {
      FitNumbers(schema, rows, slot, values, *fit.mutable_features(schema.number_features()[slot]));
    }
  });
  for (size_t slot = 0; slot < rows.categories.size(); ++slot) {
    FitCategories(rows.categories[slot], *fit.mutable_features(schema.nominal_features()[slot]));
  }
  return fit;
}

}  // namespace

bool FitsCovariance(const Schema& schema) {
  const v1::Metric& metric = schema.spec().metric();
  return metric.has_mahalanobis() && metric.mahalanobis().covariance().empty();
}

bool NeedsFit(const Schema& schema) {
  return schema.is_table() || schema.spec().scaling() != v1::SCALING_NONE || FitsCovariance(schema);
}

bool SharesFit(const Schema& a, const Schema& b) {
  if (a.spec().scaling() != b.spec().scaling() || FitsCovariance(a) != FitsCovariance(b)) return false;
  // These take only some values, and a median of points that are gone may not be one.
  const v1::Metric& metric = b.spec().metric();
  if ((metric.has_jaccard() || metric.has_haversine()) && metric.kind_case() != a.spec().metric().kind_case())
    return false;
  for (size_t feature = 0; FitsCovariance(a) && feature < a.feature_count(); ++feature) {
    if (a.weight(feature) != b.weight(feature)) return false;
  }
  return true;
}

v1::Fit FitRows(const std::shared_ptr<const Schema>& schema, const Rows& rows) {
  v1::Fit fit = FitFeatures(*schema, rows);
  if (FitsCovariance(*schema)) FitCovariance(Space(schema, fit), rows, fit);
  return fit;
}

}  // namespace knn
