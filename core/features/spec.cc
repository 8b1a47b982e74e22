#include "core/features/spec.h"

#include <set>
#include <string_view>
#include <utility>

#include "core/data/schema.h"
#include "core/data/status.h"
#include "core/features/metric_spec.h"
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

absl::Status CheckDimensions(std::string_view what, size_t count) {
  if (count == 0) return Invalid("{} is 0; expected 1 to {}", what, limits::kDimensions);
  return CheckCount(what, count, limits::kDimensions);
}

absl::Status CheckVector(const v1::VectorSchema& vector) {
  KNN_RETURN_IF_ERROR(CheckDimensions("dimensions", vector.dimensions()));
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

absl::Status ResolveFeatures(v1::CollectionSpec& spec) {
  if (spec.has_vector()) return CheckVector(spec.vector());
  if (spec.has_table()) return ResolveTable(*spec.mutable_table());
  if (spec.has_bits()) return CheckDimensions("length", spec.bits().length());
  if (spec.has_text()) return CheckDimensions("length", spec.text().length());
  if (spec.has_sparse() || spec.has_tokens()) return absl::OkStatus();
  return Invalid("the spec names no features; set spec.vector, table, bits, text, sparse or tokens");
}

// A setting from a newer client would otherwise pass for the default.
absl::Status CheckAllKnown(google::protobuf::Message& message) {
  const size_t size = message.ByteSizeLong();
  message.DiscardUnknownFields();
  return message.ByteSizeLong() == size ? absl::OkStatus()
                                        : Invalid("the spec has a setting that this server does not know");
}

absl::Status UpdateWeights(const v1::UpdateCollectionRequest& request, v1::CollectionSpec& spec) {
  if (!request.vector_weights().empty()) {
    if (!spec.has_vector()) return Invalid("vector_weights are for vectors, not {}s", NounFor(spec.features_case()));
    *spec.mutable_vector()->mutable_weights() = request.vector_weights();
  }
  if (request.column_weights().empty()) return absl::OkStatus();
  if (!spec.has_table()) return Invalid("column_weights are for tables, not {}s", NounFor(spec.features_case()));
  const Schema schema(spec);
  for (const auto& [name, weight] : request.column_weights()) {
    KNN_ASSIGN_OR_RETURN(const uint32_t feature, schema.FindColumn(name));
    spec.mutable_table()->mutable_columns(feature)->set_weight(weight);
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status CheckWeighting(const v1::Weighting& weighting, const v1::Metric& metric) {
  if (metric.has_dot() && !weighting.has_uniform()) {
    return Invalid("under dot the weighting must be uniform, as its distances can be below 0");
  }
  if (!weighting.gaussian().has_sigma()) return absl::OkStatus();
  const double sigma = weighting.gaussian().sigma();
  if (sigma > 0 && sigma <= limits::kMagnitude) return absl::OkStatus();
  return Invalid("sigma is {}; expected a number above 0, up to {}", sigma, limits::kMagnitude);
}

absl::StatusOr<v1::Weighting> ChooseWeighting(const v1::Weighting& asked, const v1::Weighting& usual,
                                              const v1::Metric& metric) {
  const v1::Weighting& chosen = asked.kind_case() == v1::Weighting::KIND_NOT_SET ? usual : asked;
  KNN_RETURN_IF_ERROR(CheckWeighting(chosen, metric));
  return chosen;
}

absl::StatusOr<v1::CollectionSpec> ResolveSpec(v1::CollectionSpec spec) {
  KNN_RETURN_IF_ERROR(CheckAllKnown(spec));
  KNN_RETURN_IF_ERROR(ResolveFeatures(spec));
  KNN_RETURN_IF_ERROR(ResolveMetric(spec));
  if (spec.default_k() == 0) spec.set_default_k(5);
  KNN_RETURN_IF_ERROR(CheckCount("default_k", spec.default_k(), limits::kMaxK));
  if (spec.default_weighting().kind_case() == v1::Weighting::KIND_NOT_SET) {
    spec.mutable_default_weighting()->mutable_uniform();
  }
  KNN_RETURN_IF_ERROR(CheckWeighting(spec.default_weighting(), spec.metric()));
  KNN_RETURN_IF_ERROR(CheckCount("shard_count", spec.shard_count(), limits::kShards));
  KNN_RETURN_IF_ERROR(CheckCount("replica_count", spec.replica_count(), limits::kNodes));
  KNN_RETURN_IF_ERROR(CheckCount("the number of targets", spec.target_names_size(), limits::kTargets));
  KNN_RETURN_IF_ERROR(CheckDistinct("the target name", spec.target_names()));
  return spec;
}

absl::StatusOr<v1::CollectionSpec> UpdateSpec(v1::CollectionSpec spec, const v1::UpdateCollectionRequest& request) {
  v1::UpdateCollectionRequest settings = request;
  settings.clear_collection();
  KNN_RETURN_IF_ERROR(CheckAllKnown(settings));
  if (settings.ByteSizeLong() == 0) return Invalid("the request names no setting to change");
  const bool could_scale = CanScale(spec);
  if (request.has_metric()) *spec.mutable_metric() = request.metric();
  if (!could_scale || !CanScale(spec)) spec.clear_scaling();
  if (request.scaling() != v1::SCALING_UNSPECIFIED) spec.set_scaling(request.scaling());
  if (request.has_index()) *spec.mutable_index() = request.index();
  if (request.default_k() != 0) spec.set_default_k(request.default_k());
  if (request.has_default_weighting()) *spec.mutable_default_weighting() = request.default_weighting();
  KNN_RETURN_IF_ERROR(UpdateWeights(request, spec));
  return ResolveSpec(std::move(spec));
}

std::string BuildSettings(v1::CollectionSpec spec) {
  spec.clear_default_k();
  spec.clear_default_weighting();
  return spec.SerializeAsString();
}

}  // namespace knn
