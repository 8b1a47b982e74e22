#include "core/features/metric_spec.h"

#include <algorithm>
#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "core/data/status.h"
#include "core/features/whitening.h"
#include "knn/v1/limits.h"

namespace knn {
namespace {

absl::Status CheckMahalanobis(const v1::CollectionSpec& spec) {
  const size_t features = spec.vector().dimensions() + spec.table().columns_size();
  KNN_RETURN_IF_ERROR(CheckCount("under mahalanobis, the number of features", features, limits::kWhitenedDimensions));
  const auto& covariance = spec.metric().mahalanobis().covariance();
  if (covariance.empty()) return absl::OkStatus();
  for (const v1::Column& column : spec.table().columns()) {
    if (column.type() == v1::COLUMN_TYPE_NOMINAL) {
      return Invalid("a given covariance cannot cover the nominal column {}; let it be fitted", Quote(column.name()));
    }
  }
  return WhitenCovariance(std::span(covariance.data(), covariance.size()), features).status();
}

// Checks a given name, or finds the column by one of its usual names.
absl::Status ResolveCoordinate(const v1::TableSchema& table, const std::vector<std::string>& usual, std::string& name) {
  for (const v1::Column& column : table.columns()) {
    if (name.empty() ? std::ranges::count(usual, absl::AsciiStrToLower(column.name())) > 0 : column.name() == name) {
      name = column.name();
      return absl::OkStatus();
    }
  }
  if (!name.empty()) return Invalid("there is no column {} to be the {}", Quote(name), usual.front());
  return Invalid("haversine found no column called {}; name the {} column", absl::StrJoin(usual, " or "),
                 usual.front());
}

absl::Status ResolveHaversine(v1::CollectionSpec& spec) {
  if (!spec.has_table()) return Invalid("haversine needs a table, so that latitude and longitude are known by name");
  v1::Metric::Haversine& names = *spec.mutable_metric()->mutable_haversine();
  KNN_RETURN_IF_ERROR(ResolveCoordinate(spec.table(), {"latitude", "lat"}, *names.mutable_latitude()));
  KNN_RETURN_IF_ERROR(ResolveCoordinate(spec.table(), {"longitude", "lon", "lng", "long"}, *names.mutable_longitude()));
  if (names.latitude() == names.longitude())
    return Invalid("{} is both latitude and longitude", Quote(names.latitude()));
  for (const v1::Column& column : spec.table().columns()) {
    if (column.name() != names.latitude() && column.name() != names.longitude()) {
      return Invalid("haversine takes no third feature; leave out column {}, or make it an attribute",
                     Quote(column.name()));
    }
    if (column.type() != v1::COLUMN_TYPE_NUMERIC || column.weight() != 1) {
      return Invalid("under haversine, column {} must be numeric and have no weight", Quote(column.name()));
    }
  }
  return spec.scaling() == v1::SCALING_NONE ? absl::OkStatus()
                                            : Invalid("haversine takes degrees, so it cannot be scaled");
}

}  // namespace

absl::Status ResolveMetric(v1::CollectionSpec& spec) {
  const v1::Metric& metric = spec.metric();
  if (metric.has_mahalanobis()) return CheckMahalanobis(spec);
  if (metric.has_haversine()) return ResolveHaversine(spec);
  if (metric.has_minkowski() && !(metric.minkowski().p() >= 1)) {
    return Invalid("minkowski's p is {}; expected 1 or more", metric.minkowski().p());
  }
  return absl::OkStatus();
}

}  // namespace knn
