#include "client/cli/spec/settings.h"

#include "client/cli/spec/choices.h"
#include "client/cli/spec/flag_values.h"
#include "client/cli/spec/index_flags.h"
#include "client/cli/spec/metric_flags.h"
#include "client/cli/spec/placement.h"
#include "client/cli/text/message.h"
#include "client/cli/text/names.h"

namespace knn::cli {
namespace {

double FeatureWeight(const v1::CollectionSpec& spec, size_t feature) {
  if (!spec.has_table()) return spec.vector().weights().empty() ? 1 : spec.vector().weights(feature);
  const v1::Column& column = spec.table().columns(feature);
  return column.has_weight() ? column.weight() : 1;
}

void ApplyFeatureWeights(const std::vector<std::string>& flags, v1::CollectionSpec* spec) {
  if (flags.empty()) return;
  if (!spec->has_vector() && !spec->has_table()) {
    Fail("--feature-weight goes only with dense vectors and tables, not with ", DescribeFeatures(*spec));
  }
  ColumnNames features("--feature-weight: the collection", FeatureNames(*spec));
  for (const std::string& flag : flags) {
    const auto [name, weight] = ParseNamedWeight("--feature-weight", flag);
    const size_t feature = features.Require(name);
    if (spec->has_table()) {
      spec->mutable_table()->mutable_columns(feature)->set_weight(weight);
    } else {
      spec->mutable_vector()->mutable_weights()->Resize(features.size(), 1);
      spec->mutable_vector()->set_weights(feature, weight);
    }
  }
}

std::string FeatureRole(double weight) { return weight == 1 ? "feature" : Cat("feature, weight ", weight); }

}  // namespace

bool HasCells(const v1::CollectionSpec& spec) { return spec.has_vector() || spec.has_table() || spec.has_bits(); }

size_t FeatureCount(const v1::CollectionSpec& spec) {
  if (spec.has_bits()) return spec.bits().length();
  return spec.has_vector() ? spec.vector().dimensions() : spec.table().columns_size();
}

std::string DimensionName(size_t dimension) { return Cat("x", dimension); }

std::vector<std::string> FeatureNames(const v1::CollectionSpec& spec) {
  std::vector<std::string> names(FeatureCount(spec));
  for (size_t i = 0; i < names.size(); ++i) {
    names[i] = spec.has_table() ? spec.table().columns(i).name() : DimensionName(i);
  }
  return names;
}

std::vector<std::string> TargetNames(const v1::CollectionSpec& spec) {
  if (spec.target_names_size() == 1 && spec.target_names(0).empty()) return {};
  return {spec.target_names().begin(), spec.target_names().end()};
}

void NumberTargets(size_t count, v1::CollectionSpec* spec) {
  for (size_t i = 0; count > 1 && i < count; ++i) spec->add_target_names(Cat("y", i));
}

std::vector<v1::Column> DeclaredColumns(const ColumnFlags& flags) {
  std::vector<v1::Column> columns;
  const auto declare = [&](const std::vector<std::string>& names, v1::ColumnType type) {
    for (const std::string& name : names) {
      columns.emplace_back().set_name(name);
      columns.back().set_type(type);
    }
  };
  declare(flags.numeric, v1::COLUMN_TYPE_NUMERIC);
  for (const std::string& ordinal : flags.ordinal) columns.push_back(ParseOrdinal(ordinal));
  declare(flags.nominal, v1::COLUMN_TYPE_NOMINAL);
  return columns;
}

void ApplySettings(const SettingFlags& flags, v1::CollectionSpec* spec) {
  ApplyMetric(flags.metric, spec->mutable_metric());
  ApplyIndex(flags.index, spec->mutable_index());
  if (!flags.scale.empty()) {
    spec->set_scaling(static_cast<v1::Scaling>(ParseChoice("--scale", flags.scale, v1::Scaling_descriptor())));
  }
  if (const uint32_t k = ParseK(flags.defaults)) spec->set_default_k(k);
  ParseWeighting(flags.defaults, spec->mutable_default_weighting());
  ApplyFeatureWeights(flags.feature_weights, spec);
  ApplyPlacement(flags.placement, spec);
}

void CheckSettings(const SettingFlags& flags, const v1::CollectionSpec& stored) {
  CheckPlacement(flags.placement, stored);
  v1::CollectionSpec asked = stored;
  ApplySettings(flags, &asked);
  const auto contradiction = [](const std::string& flag, const std::string& given, const std::string& kept) {
    Fail("--", flag, " ", given, " contradicts the collection, which has ", kept,
         "; leave the flag out, import under another name, or change the collection with knn alter");
  };
  const auto given = DescribeSettings(asked);
  const auto kept = DescribeSettings(stored);
  for (size_t i = 0; i < given.size(); ++i) {
    if (given[i] != kept[i]) contradiction(given[i][0], given[i][1], kept[i][1]);
  }
  for (size_t i = 0; i < FeatureCount(stored); ++i) {
    if (FeatureWeight(asked, i) == FeatureWeight(stored, i)) continue;
    contradiction("feature-weight", Cat(FeatureNames(stored)[i], "=", FeatureWeight(asked, i)),
                  Cat(FeatureWeight(stored, i)));
  }
}

v1::UpdateCollectionRequest ParseChanges(const SettingFlags& flags, const v1::CollectionSpec& stored) {
  v1::CollectionSpec asked = stored;
  // A metric or an index that is named starts afresh, which is how a given covariance or width is dropped.
  if (!flags.metric.name.empty()) asked.clear_metric();
  if (!flags.index.name.empty()) asked.clear_index();
  for (int i = 0; i < asked.table().columns_size(); ++i) asked.mutable_table()->mutable_columns(i)->clear_weight();
  ApplySettings(flags, &asked);

  v1::UpdateCollectionRequest changes;
  if (flags.metric != MetricFlags()) *changes.mutable_metric() = asked.metric();
  if (flags.index != IndexFlags()) *changes.mutable_index() = asked.index();
  if (!flags.scale.empty()) changes.set_scaling(asked.scaling());
  changes.set_default_k(ParseK(flags.defaults));
  if (!flags.defaults.weights.empty() || !flags.defaults.sigma.empty()) {
    *changes.mutable_default_weighting() = asked.default_weighting();
  }
  for (const v1::Column& column : asked.table().columns()) {
    if (column.has_weight()) (*changes.mutable_column_weights())[column.name()] = column.weight();
  }
  if (!flags.feature_weights.empty()) *changes.mutable_vector_weights() = asked.vector().weights();
  return changes;
}

std::string DescribeFeatures(const v1::CollectionSpec& spec) {
  if (spec.has_vector()) return "vectors of " + Count(FeatureCount(spec), "dimension");
  if (spec.has_table()) return "rows of " + Count(FeatureCount(spec), "column");
  if (spec.has_bits()) return "vectors of " + Count(FeatureCount(spec), "bit");
  if (spec.has_text()) return "strings of " + Count(spec.text().length(), "character");
  if (spec.has_tokens()) return "sets of tokens";
  if (!spec.has_sparse()) return "";
  const size_t bound = spec.sparse().dimensions();
  return bound == 0 ? "sparse vectors" : "sparse vectors of " + Count(bound, "dimension");
}

std::string DescribeWeighting(const v1::Weighting& weighting) {
  if (!weighting.gaussian().has_sigma()) return ChoiceName(weighting);
  return Cat(ChoiceName(weighting), " with sigma ", weighting.gaussian().sigma());
}

std::vector<std::vector<std::string>> DescribeSettings(const v1::CollectionSpec& spec) {
  return {{"metric", DescribeMetric(spec.metric())},
          {"index", DescribeIndex(spec.index())},
          {"scale", ChoiceName(v1::Scaling_descriptor(), spec.scaling())},
          {"k", Cat(spec.default_k())},
          {"weights", DescribeWeighting(spec.default_weighting())}};
}

std::string DescribeType(const v1::Column& column) {
  std::string text = ChoiceName(v1::ColumnType_descriptor(), column.type());
  for (int i = 0; i < column.levels_size(); ++i) text += Cat(i == 0 ? " (" : " < ", column.levels(i));
  return column.levels().empty() ? text : text + ")";
}

std::vector<std::vector<std::string>> DescribeColumns(const v1::CollectionSpec& spec) {
  const v1::FileLayout& layout = spec.file_layout();
  std::vector<std::vector<std::string>> rows = {{"column", "type", "role"}};
  const auto add = [&](const std::string& name, const std::string& type, const std::string& role) {
    if (!name.empty()) rows.push_back({name, type, role});
  };
  add(layout.id_column(), "text", "id");
  if (spec.has_vector() || spec.has_bits()) {
    add(Cat("x0 to ", DimensionName(FeatureCount(spec) - 1)), spec.has_bits() ? "bit" : "float32", "vector");
  }
  if (!HasCells(spec)) add(ChoiceName(spec), DescribeFeatures(spec), "features");
  for (size_t i = 0; i < FeatureCount(spec); ++i) {
    const double weight = FeatureWeight(spec, i);
    if (spec.has_table()) {
      add(spec.table().columns(i).name(), DescribeType(spec.table().columns(i)), FeatureRole(weight));
    }
    if (spec.has_vector() && weight != 1) add(DimensionName(i), "float32", FeatureRole(weight));
  }
  add(layout.label_column(), "text", "label");
  for (const std::string& name : spec.target_names()) add(name, "number", "target");
  add(layout.weight_column(), "number", "point weight");
  for (const v1::AttributeColumn& column : layout.attribute_columns()) {
    add(column.name(), ChoiceName(v1::AttributeType_descriptor(), column.type()), "attribute");
  }
  for (const std::string& name : layout.ignored_columns()) add(name, "", "ignored");
  return rows;
}

void NoteRefit(const v1::Fit& before, const v1::Fit& after) {
  if (!before.frozen() || before.version() == after.version()) return;
  Note(Cat("note: the frozen fit does not suit these settings, and ",
           after.frozen() ? "was made anew from the points as they are now" : "was dropped, as they need none"));
}

}  // namespace knn::cli
