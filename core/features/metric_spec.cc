#include "core/features/metric_spec.h"

#include <algorithm>
#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "core/data/status.h"
#include "core/features/graph_spec.h"
#include "core/features/lsh_spec.h"
#include "core/features/whitening.h"
#include "core/metric/metric.h"
#include "knn/v1/coordinates.h"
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
absl::Status ResolveCoordinate(const v1::TableSchema& table, const Coordinate& coordinate, std::string& name) {
  const std::vector<std::string> usual(coordinate.usual_names.begin(), coordinate.usual_names.end());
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
  v1::Metric::Haversine& names = *spec.mutable_metric()->mutable_haversine();
  KNN_RETURN_IF_ERROR(ResolveCoordinate(spec.table(), kLatitude, *names.mutable_latitude()));
  KNN_RETURN_IF_ERROR(ResolveCoordinate(spec.table(), kLongitude, *names.mutable_longitude()));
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
  return absl::OkStatus();
}

absl::Status CheckCountedColumns(const v1::CollectionSpec& spec) {
  for (const v1::Column& column : spec.table().columns()) {
    if (column.weight() != 0 && column.weight() != 1) {
      return Invalid("{} counts columns, so the weight of {} must be 0 or 1", NameOf(spec.metric().kind_case()),
                     Quote(column.name()));
    }
    if (spec.metric().has_jaccard() && column.levels_size() > 2) {
      return Invalid("jaccard takes 0 or 1, but column {} has {} levels; make it nominal", Quote(column.name()),
                     column.levels_size());
    }
  }
  return absl::OkStatus();
}

template <typename Kind>
std::string ListNames(const std::vector<Kind>& kinds) {
  return absl::StrJoin(kinds, ", ", [](std::string* out, Kind kind) { *out += NameOf(kind); });
}

absl::Status ResolveKind(v1::CollectionSpec& spec) {
  const std::vector<v1::Metric::KindCase> metrics = MetricsFor(spec.features_case());
  const v1::Metric::KindCase metric = spec.metric().kind_case();
  if (metric == v1::Metric::KIND_NOT_SET) {
    v1::Metric::GetReflection()->MutableMessage(spec.mutable_metric(),
                                                v1::Metric::descriptor()->FindFieldByNumber(metrics.front()));
  } else if (metric == v1::Metric::kHaversine && !spec.has_table()) {
    return Invalid("haversine needs a table, so that latitude and longitude are known by name");
  } else if (std::ranges::count(metrics, metric) == 0) {
    return Invalid("{} does not suit {}s; their metrics are {}", NameOf(metric), NounFor(spec.features_case()),
                   ListNames(metrics));
  }
  return absl::OkStatus();
}

absl::Status ResolveScaling(v1::CollectionSpec& spec) {
  if (!v1::Scaling_IsValid(spec.scaling())) return Invalid("scaling {} is unknown", static_cast<int>(spec.scaling()));
  if (spec.scaling() == v1::SCALING_UNSPECIFIED) {
    const v1::Metric& metric = spec.metric();
    const bool is_minkowski =
        metric.has_euclidean() || metric.has_manhattan() || metric.has_chebyshev() || metric.has_minkowski();
    spec.set_scaling(spec.has_table() && is_minkowski ? v1::SCALING_Z_SCORE : v1::SCALING_NONE);
  }
  if (spec.scaling() == v1::SCALING_NONE || CanScale(spec)) return absl::OkStatus();
  return Invalid("{}s under {} cannot be scaled", NounFor(spec.features_case()), NameOf(spec.metric().kind_case()));
}

absl::Status ResolveIndex(v1::CollectionSpec& spec) {
  if (spec.index().kind_case() == v1::Index::KIND_NOT_SET) spec.mutable_index()->mutable_auto_();
  const std::vector<v1::Index::KindCase> indexes = IndexesFor(spec);
  if (spec.index().has_auto_() || std::ranges::count(indexes, spec.index().kind_case()) > 0) {
    if (spec.index().has_graph()) return ResolveGraph(*spec.mutable_index()->mutable_graph());
    return spec.index().has_lsh() ? ResolveLsh(spec) : absl::OkStatus();
  }
  return Invalid("{} cannot search {}s under {}; the indexes that can are auto, {}", NameOf(spec.index().kind_case()),
                 NounFor(spec.features_case()), NameOf(spec.metric().kind_case()), ListNames(indexes));
}

}  // namespace

bool CanScale(const v1::CollectionSpec& spec) {
  const v1::Metric& metric = spec.metric();
  return (spec.has_vector() || spec.has_table()) && !metric.has_haversine() && !IsCount(TraitsOf(metric).ruler.norm);
}

absl::Status ResolveMetric(v1::CollectionSpec& spec) {
  KNN_RETURN_IF_ERROR(ResolveKind(spec));
  KNN_RETURN_IF_ERROR(ResolveScaling(spec));
  KNN_RETURN_IF_ERROR(ResolveIndex(spec));
  const v1::Metric& metric = spec.metric();
  if (metric.has_mahalanobis()) return CheckMahalanobis(spec);
  if (metric.has_haversine()) return ResolveHaversine(spec);
  if (metric.has_hamming() || metric.has_jaccard()) return CheckCountedColumns(spec);
  if (metric.has_minkowski() && !(metric.minkowski().p() >= 1)) {
    return Invalid("minkowski's p is {}; expected 1 or more", metric.minkowski().p());
  }
  return absl::OkStatus();
}

}  // namespace knn
