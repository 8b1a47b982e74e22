#include "core/features/spec.h"

#include <set>
#include <string_view>

#include "core/data/status.h"
#include "core/features/metric_spec.h"
#include "core/metric/metric.h"
#include "knn/v1/limits.h"

namespace knn {
namespace {

template <typename Texts>
absl::Status CheckDistinct(std::string_view what, const Texts& texts) {
  std::set<std::string_view> seen;
  for (const std::string_view text : texts) {
    KNN_RETURN_IF_ERROR(CheckText(what, text));
    if (!seen.insert(text).second) return Invalid("{} {} is given twice", what, Quote(text));
  }
  return absl::OkStatus();
}

absl::Status CheckVector(const v1::VectorSchema& vector) {
  if (vector.dimensions() == 0) return Invalid("dimensions is 0; expected 1 to {}", limits::kDimensions);
  KNN_RETURN_IF_ERROR(CheckCount("dimensions", vector.dimensions(), limits::kDimensions));
  if (!vector.weights().empty() && static_cast<size_t>(vector.weights_size()) != vector.dimensions()) {
    return Invalid("there are {} feature weights for {} dimensions", vector.weights_size(), vector.dimensions());
  }
  for (const double weight : vector.weights()) KNN_RETURN_IF_ERROR(CheckNumber("a feature weight", weight, 0));
  return absl::OkStatus();
}

absl::Status ResolveColumn(v1::Column& column) {
  if (!v1::ColumnType_IsValid(column.type())) return Invalid("type {} is unknown", static_cast<int>(column.type()));
  if (column.type() == v1::COLUMN_TYPE_UNSPECIFIED) {
    column.set_type(column.levels().empty() ? v1::COLUMN_TYPE_NUMERIC : v1::COLUMN_TYPE_ORDINAL);
  }
  if ((column.type() == v1::COLUMN_TYPE_ORDINAL) == column.levels().empty()) {
    return Invalid("an ordinal column needs levels, and no other type takes them");
  }
  KNN_RETURN_IF_ERROR(CheckCount("the number of levels", column.levels_size(), limits::kCategories));
  KNN_RETURN_IF_ERROR(CheckDistinct("the level", column.levels()));
  if (!column.has_weight()) column.set_weight(1);
  return CheckNumber("the weight", column.weight(), 0);
}

absl::Status ResolveTable(v1::TableSchema& table) {
  if (table.columns().empty()) return Invalid("the table has no columns");
  KNN_RETURN_IF_ERROR(CheckCount("the number of columns", table.columns_size(), limits::kDimensions));
  std::vector<std::string_view> names;
  for (v1::Column& column : *table.mutable_columns()) {
    names.push_back(column.name());
    if (const absl::Status status = ResolveColumn(column); !status.ok()) {
      return At("column " + Quote(column.name()), status);
    }
  }
  return CheckDistinct("the column name", names);
}

}  // namespace

absl::Status CheckWeighting(const v1::Weighting& weighting) {
  if (!weighting.gaussian().has_sigma()) return absl::OkStatus();
  const double sigma = weighting.gaussian().sigma();
  if (sigma > 0 && sigma <= limits::kMagnitude) return absl::OkStatus();
  return Invalid("sigma is {}; expected a number above 0, up to {}", sigma, limits::kMagnitude);
}

absl::StatusOr<v1::CollectionSpec> ResolveSpec(v1::CollectionSpec spec) {
  // A metric or index from a newer client would otherwise pass for the default.
  const size_t size = spec.ByteSizeLong();
  spec.DiscardUnknownFields();
  if (spec.ByteSizeLong() != size) return Invalid("the spec has a setting that this server does not know");

  if (spec.features_case() == v1::CollectionSpec::FEATURES_NOT_SET) {
    return Invalid("the spec names no features; set spec.vector or spec.table");
  }
  KNN_RETURN_IF_ERROR(spec.has_vector() ? CheckVector(spec.vector()) : ResolveTable(*spec.mutable_table()));
  if (spec.metric().kind_case() == v1::Metric::KIND_NOT_SET) spec.mutable_metric()->mutable_euclidean();
  if (spec.index().kind_case() == v1::Index::KIND_NOT_SET) spec.mutable_index()->mutable_auto_();

  if (!v1::Scaling_IsValid(spec.scaling())) return Invalid("scaling {} is unknown", static_cast<int>(spec.scaling()));
  if (spec.scaling() == v1::SCALING_UNSPECIFIED) {
    const bool is_plain_norm = TraitsOf(spec.metric()).mapping == Mapping::kNone;
    spec.set_scaling(spec.has_table() && is_plain_norm ? v1::SCALING_Z_SCORE : v1::SCALING_NONE);
  }
  KNN_RETURN_IF_ERROR(ResolveMetric(spec));

  if (spec.default_k() == 0) spec.set_default_k(5);
  KNN_RETURN_IF_ERROR(CheckCount("default_k", spec.default_k(), limits::kMaxK));
  if (spec.default_weighting().kind_case() == v1::Weighting::KIND_NOT_SET) {
    spec.mutable_default_weighting()->mutable_uniform();
  }
  KNN_RETURN_IF_ERROR(CheckWeighting(spec.default_weighting()));
  KNN_RETURN_IF_ERROR(CheckCount("the number of targets", spec.target_names_size(), limits::kTargets));
  KNN_RETURN_IF_ERROR(CheckDistinct("the target name", spec.target_names()));
  return spec;
}

}  // namespace knn
