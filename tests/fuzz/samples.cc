#include "tests/fuzz/samples.h"

#include <algorithm>
#include <cmath>

#include "core/data/strings.h"
#include "core/features/metric_spec.h"
#include "core/metric/metric.h"
#include "tests/support/messages.h"
#include "tests/support/random_points.h"

namespace knn::fuzz {
namespace {

using testing::Random;
using testing::Shape;

// A request's points have about this many values at most, however wide a bent spec is.
constexpr size_t kMostValues = 40'000;

template <typename Message>
void SetKind(Message& message, int number) {
  Message::GetReflection()->MutableMessage(&message, Message::descriptor()->FindFieldByNumber(number));
}

void AddColumn(const std::string& name, v1::ColumnType type, v1::CollectionSpec& spec) {
  v1::Column& column = *spec.mutable_table()->add_columns();
  column.set_name(name);
  column.set_type(type);
  if (type != v1::COLUMN_TYPE_ORDINAL) return;
  for (const char* level : {"low", "high"}) column.add_levels(level);
}

bool IsMap(const v1::CollectionSpec& spec) {
  return spec.table().columns_size() == 2 && spec.table().columns(0).name() == "lat";
}

v1::Point AnyRow(const v1::CollectionSpec& spec, Shape shape, double scale, Random& random) {
  v1::Point point = testing::RandomVector("", shape, spec.table().columns_size(), random);
  const v1::Vector numbers = point.vector();
  for (int i = 0; const v1::Column& column : spec.table().columns()) {
    google::protobuf::Value& cell = (*point.mutable_row()->mutable_fields())[column.name()];
    const double number = scale * numbers.values(i++);
    if (random() % 12 == 0) {
      cell.set_null_value({});
    } else if (!column.levels().empty()) {
      cell.set_string_value(column.levels(random() % column.levels_size()));
    } else if (column.type() == v1::COLUMN_TYPE_NOMINAL) {
      cell.set_string_value(std::string(random() % 4, 'a'));
    } else {
      cell.set_number_value(spec.metric().has_jaccard() ? number > 0 : IsMap(spec) ? std::fmod(number, 90) : number);
    }
  }
  return point;
}

google::protobuf::RepeatedPtrField<v1::Point> AnyFeatures(const v1::CollectionSpec& spec, size_t count,
                                                          Choices& choices) {
  Random random(choices.Below(256));
  const auto shape = static_cast<Shape>(choices.Below(static_cast<size_t>(Shape::kFarClusters) + 1));
  // A table's numbers reach further than a float32 does.
  const double scale = choices.OneIn(4) ? choices.Among({1e-320, 1e-200, 1e-150, 1e111}) : 1;
  const size_t width = spec.vector().dimensions() + spec.bits().length() + spec.text().length();
  google::protobuf::RepeatedPtrField<v1::Point> points;
  for (size_t row = 0; row < count && row * width < kMostValues; ++row) {
    *points.Add() = spec.has_vector()  ? testing::RandomVector("", shape, width, random)
                    : spec.has_table() ? AnyRow(spec, shape, scale, random)
                                       : testing::RandomDiscrete("", spec, shape, random);
  }
  return points;
}

void PackRow(const v1::CollectionSpec& spec, const google::protobuf::Struct& row, v1::RowBatch& batch) {
  for (int i = 0; const v1::Column& column : spec.table().columns()) {
    v1::ColumnValues& values = i < batch.columns_size() ? *batch.mutable_columns(i) : *batch.add_columns();
    values.set_name(column.name());
    const google::protobuf::Value& cell = row.fields().at(column.name());
    if (cell.has_null_value()) values.add_missing(values.numbers_size() + values.texts_size());
    column.type() == v1::COLUMN_TYPE_NUMERIC ? values.add_numbers(cell.number_value())
                                             : values.add_texts(cell.string_value());
    ++i;
  }
}

// Moves the point's features to the end of the batch.
void Pack(const v1::CollectionSpec& spec, v1::Point& point, v1::Features& batch) {
  if (point.has_row()) {
    PackRow(spec, point.row(), *batch.mutable_rows());
  } else if (point.has_vector()) {
    batch.mutable_vectors()->set_dimensions(point.vector().values_size());
    batch.mutable_vectors()->mutable_values()->MergeFrom(point.vector().values());
  } else if (point.has_bits()) {
    std::string packed(PackedBytes(point.bits().size()), 0);
    for (size_t bit = 0; bit < point.bits().size(); ++bit)
      packed[bit / 8] |= (point.bits()[bit] - '0') * MaskOfBit(bit);
    batch.mutable_bit_vectors()->set_length(point.bits().size());
    batch.mutable_bit_vectors()->mutable_packed()->append(packed);
  } else if (point.has_text()) {
    batch.mutable_texts()->add_values(point.text());
  } else if (point.has_sparse()) {
    batch.mutable_sparse_vectors()->add_counts(point.sparse().values_size());
    batch.mutable_sparse_vectors()->mutable_indices()->MergeFrom(point.sparse().indices());
    batch.mutable_sparse_vectors()->mutable_values()->MergeFrom(point.sparse().values());
  } else {
    batch.mutable_token_sets()->add_counts(point.tokens().values_size());
    batch.mutable_token_sets()->mutable_values()->MergeFrom(point.tokens().values());
  }
  point.clear_features();
}

}  // namespace

v1::CollectionSpec AnySpec(Choices& choices) {
  v1::CollectionSpec spec;
  const size_t kind = choices.Below(12);
  const auto length = choices.Among<uint32_t>({2, 1, 3, 4, 8, 24, 33, 70});
  if (kind < 4) spec.mutable_vector()->set_dimensions(length);
  for (size_t i = 0; kind >= 4 && kind < 7 && i <= length % 5; ++i) {
    AddColumn("x" + std::to_string(i), static_cast<v1::ColumnType>(choices.Among({1, 1, 2, 3})), spec);
  }
  if (kind == 7) {
    for (const char* name : {"lat", "lon"}) AddColumn(name, v1::COLUMN_TYPE_NUMERIC, spec);
  }
  if (kind == 8) spec.mutable_bits()->set_length(length);
  if (kind == 9) spec.mutable_text()->set_length(length);
  if (kind == 10) spec.mutable_sparse();
  if (kind == 11) spec.mutable_tokens();
  *spec.mutable_metric() = AnyMetric(spec, choices);
  *spec.mutable_index() = AnyIndex(spec, choices);
  if (CanScale(spec)) spec.set_scaling(static_cast<v1::Scaling>(choices.Below(v1::Scaling_ARRAYSIZE)));
  if (choices.OneIn(4)) {
    for (const char* name : {"a", "b"}) spec.add_target_names(name);
  }
  return spec;
}

v1::Metric AnyMetric(const v1::CollectionSpec& spec, Choices& choices) {
  std::vector<v1::Metric::KindCase> kinds = MetricsFor(spec.features_case());
  std::erase(kinds, v1::Metric::kHaversine);
  v1::Metric metric;
  SetKind(metric, IsMap(spec) && !choices.OneIn(4) ? v1::Metric::kHaversine : kinds[choices.Below(kinds.size())]);
  if (metric.has_minkowski()) metric.mutable_minkowski()->set_p(choices.Among<double>({3, 1, 1.5, 2, 200}));
  const size_t axes = spec.vector().dimensions();
  if (metric.has_mahalanobis() && axes < 10 && choices.OneIn(2)) {
    for (size_t i = 0; i < axes * axes; ++i) metric.mutable_mahalanobis()->add_covariance(i % (axes + 1) == 0 ? 2 : 1);
  }
  return metric;
}

v1::Index AnyIndex(const v1::CollectionSpec& spec, Choices& choices) {
  std::vector<v1::Index::KindCase> kinds = IndexesFor(spec);
  kinds.push_back(v1::Index::kAuto);
  v1::Index index;
  SetKind(index, kinds[choices.Below(kinds.size())]);
  if (index.has_graph()) {
    index.mutable_graph()->set_degree(4 + choices.Below(4));
    index.mutable_graph()->set_build_width(8);
  } else if (index.has_lsh() && !choices.OneIn(3)) {
    index.mutable_lsh()->set_hashes(1 + choices.Below(8));
    index.mutable_lsh()->set_tables(1 + choices.Below(4));
  }
  return index;
}

v1::Weighting AnyWeighting(Choices& choices) {
  v1::Weighting weighting;
  if (choices.OneIn(2)) SetKind(weighting, static_cast<int>(1 + choices.Below(4)));
  if (weighting.has_gaussian() && choices.OneIn(2)) weighting.mutable_gaussian()->set_sigma(1);
  return weighting;
}

std::string AnyId(Choices& choices) { return "p" + std::to_string(choices.Below(8)); }

v1::UpsertPointsRequest AnyUpsert(const v1::CollectionSpec& spec, size_t count, Choices& choices) {
  v1::UpsertPointsRequest request;
  *request.mutable_points() = AnyFeatures(spec, count, choices);
  Random random(choices.Below(256));
  const size_t classes = 1 + choices.Below(4);
  const bool packs = choices.OneIn(2);
  const bool has_ids = !choices.OneIn(4);
  const bool has_extras = choices.OneIn(2);
  for (size_t number = choices.Among<size_t>({0, 0, 5, 100}); v1::Point & point : *request.mutable_points()) {
    if (packs) Pack(spec, point, *request.mutable_features());
    if (has_ids) point.set_id("p" + std::to_string(number++));
    if (random() % 8 != 0) point.set_label(std::string(1, static_cast<char>('a' + random() % classes)));
    const int targets = random() % 8 == 0 ? 0 : std::max(spec.target_names_size(), 1);
    for (int i = 0; i < targets; ++i) point.add_targets(static_cast<double>(random() % 100) - 50);
    if (!has_extras) continue;
    point.set_weight(static_cast<double>(random() % 4));
    (*point.mutable_attributes())["n"].set_integer(static_cast<int64_t>(random() % 4));
    if (random() % 2 == 0) (*point.mutable_attributes())["t"].set_text(point.label());
  }
  return request;
}

v1::Features AnyQuery(const v1::CollectionSpec& spec, Choices& choices) {
  v1::Features query;
  const size_t form = choices.Below(6);
  if (form == 4) query.set_id(AnyId(choices));
  for (size_t i = 0; form == 5 && i < 3; ++i) query.mutable_ids()->add_values(AnyId(choices));
  if (form >= 4) return query;
  auto points = AnyFeatures(spec, choices.Among<size_t>({1, 2, 9, 40}), choices);
  if (form < 2) return testing::FeaturesOf(points[0]);
  for (v1::Point& point : points) Pack(spec, point, query);
  return query;
}

v1::Filter AnyFilter(const v1::CollectionSpec& spec, Choices& choices, int depth) {
  v1::Filter filter;
  const size_t kind = choices.Below(depth < 3 ? 7 : 4);
  if (kind == 6) *filter.mutable_negate() = AnyFilter(spec, choices, depth + 1);
  for (size_t i = 0; (kind == 4 || kind == 5) && i < 2; ++i) {
    *(kind == 4 ? filter.mutable_all_of() : filter.mutable_any_of())->add_filters() =
        AnyFilter(spec, choices, depth + 1);
  }
  if (kind >= 4) return filter;

  v1::Attribute value;
  value.set_text("a");
  if (spec.has_table() && choices.OneIn(2)) {
    const v1::Column& column = spec.table().columns(choices.Below(spec.table().columns_size()));
    filter.set_column(column.name());
    if (column.type() == v1::COLUMN_TYPE_NUMERIC) value.set_number(0.5);
    if (column.type() == v1::COLUMN_TYPE_ORDINAL) value.set_text(column.levels(0));
  } else if (choices.OneIn(3)) {
    filter.set_label(true);
  } else {
    filter.set_attribute(choices.Among({"n", "t"}));
    if (filter.attribute() == "n") value.set_integer(static_cast<int64_t>(choices.Below(4)));
  }
  *(kind == 0   ? filter.mutable_equals()
    : kind == 1 ? filter.mutable_one_of()->add_values()
    : kind == 2 ? filter.mutable_range()->mutable_gt()
                : filter.mutable_range()->mutable_lte()) = value;
  return filter;
}

}  // namespace knn::fuzz
