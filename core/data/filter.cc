#include "core/data/filter.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "core/data/status.h"
#include "knn/v1/limits.h"

namespace knn {

class Filter::Reader {
 public:
  explicit Reader(const Schema& schema) : schema_(schema) {}

  absl::StatusOr<Node> Read(const v1::Filter& message, const std::string& place, size_t depth) {
    if (depth > limits::kFilterDepth) return Invalid("the filter is over {} deep", limits::kFilterDepth);
    if (++part_count_ > limits::kFilterParts) return Invalid("the filter has over {} parts", limits::kFilterParts);
    if (message.kind_case() == v1::Filter::KIND_NOT_SET) {
      return Invalid("{} is empty; set equals, one_of, range, all_of, any_of or negate", place);
    }
    if (message.has_equals() || message.has_one_of() || message.has_range()) {
      absl::StatusOr<Node> test = ReadTest(message);
      return test.ok() ? std::move(test) : At(place, test.status());
    }
    if (message.subject_case() != v1::Filter::SUBJECT_NOT_SET)
      return Invalid("{} combines filters, so it takes no subject", place);

    Node node;
    if (message.has_negate()) {
      node.kind = Node::Kind::kNot;
      KNN_ASSIGN_OR_RETURN(node.parts.emplace_back(), Read(message.negate(), place + ".negate", depth + 1));
      return node;
    }
    node.kind = message.has_all_of() ? Node::Kind::kAll : Node::Kind::kAny;
    const std::string list_place = place + (message.has_all_of() ? ".all_of" : ".any_of");
    for (const v1::Filter& part : (message.has_all_of() ? message.all_of() : message.any_of()).filters()) {
      KNN_ASSIGN_OR_RETURN(node.parts.emplace_back(),
                           Read(part, fmt::format("{}[{}]", list_place, node.parts.size()), depth + 1));
    }
    if (node.parts.empty()) return Invalid("{} has no filters", list_place);
    return node;
  }

 private:
  absl::StatusOr<Node> ReadTest(const v1::Filter& test) const {
    Node node;
    std::optional<uint32_t> feature;
    if (test.has_attribute()) {
      KNN_RETURN_IF_ERROR(CheckText("the attribute's name", test.attribute()));
      node.kind = Node::Kind::kAttribute;
      node.attribute = test.attribute();
    } else if (test.has_column()) {
      if (!schema_.is_table())
        return Invalid("the collection holds {}s, which have no columns", NounFor(schema_.kind()));
      KNN_ASSIGN_OR_RETURN(feature, schema_.FindColumn(test.column()));
      node.kind =
          schema_.column(*feature).type() == v1::COLUMN_TYPE_NOMINAL ? Node::Kind::kCategories : Node::Kind::kNumbers;
      node.slot = schema_.slot(*feature);
    } else if (test.label()) {
      node.kind = Node::Kind::kLabel;
    } else {
      return Invalid("the test has no subject; set attribute, column or label");
    }

    if (test.has_range()) {
      KNN_ASSIGN_OR_RETURN(node.intervals.emplace_back(), ReadRange(test.range(), node.kind, feature));
      return node;
    }
    std::set<FilterValue> values;
    const int count = test.has_equals() ? 1 : test.one_of().values_size();
    if (count == 0) return Invalid("one_of has no values");
    for (int i = 0; i < count; ++i) {
      KNN_ASSIGN_OR_RETURN(FilterValue value,
                           ReadValue(test.has_equals() ? test.equals() : test.one_of().values(i), node.kind, feature));
      values.insert(std::move(value));
    }
    for (const FilterValue& value : values) node.intervals.push_back({.type = value.type, .low = value, .high = value});
    return node;
  }

  absl::StatusOr<Interval> ReadRange(const v1::Filter::Range& range, Node::Kind kind,
                                     std::optional<uint32_t> feature) const {
    Interval interval{
        .type = {}, .low = {}, .high = {}, .includes_low = range.has_gte(), .includes_high = range.has_lte()};
    if (range.has_gt() || range.has_gte()) {
      KNN_ASSIGN_OR_RETURN(interval.low, ReadValue(range.has_gt() ? range.gt() : range.gte(), kind, feature));
    }
    if (range.has_lt() || range.has_lte()) {
      KNN_ASSIGN_OR_RETURN(interval.high, ReadValue(range.has_lt() ? range.lt() : range.lte(), kind, feature));
    }
    if (!interval.low && !interval.high) return Invalid("the range has no ends");
    interval.type = (interval.low ? interval.low : interval.high)->type;
    if (interval.high && interval.high->type != interval.type)
      return Invalid("the range's ends are of different types");
    return interval;
  }

  absl::StatusOr<FilterValue> ReadValue(const v1::Attribute& given, Node::Kind kind,
                                        std::optional<uint32_t> feature) const {
    if (given.kind_case() == v1::Attribute::KIND_NOT_SET) return Invalid("a value is empty");
    if (std::isnan(given.number())) return Invalid("a value is NaN");
    FilterValue value = FilterValue::Of(given);
    if (kind == Node::Kind::kAttribute) return value;
    const v1::ColumnType type = feature ? schema_.column(*feature).type() : v1::COLUMN_TYPE_NOMINAL;
    const bool wants_number = type == v1::COLUMN_TYPE_NUMERIC;
    if (value.type != (wants_number ? FilterValue::Type::kNumber : FilterValue::Type::kText)) {
      return Invalid("expected {}", wants_number ? "a number or an integer" : "a text");
    }
    if (type != v1::COLUMN_TYPE_ORDINAL) return value;
    KNN_ASSIGN_OR_RETURN(const uint32_t level, schema_.FindLevel(*feature, given.text()));
    return FilterValue{.number = static_cast<double>(level)};
  }

  const Schema& schema_;
  size_t part_count_ = 0;
};

absl::StatusOr<Filter> Filter::Read(const Schema& schema, const v1::Filter& message) {
  KNN_RETURN_IF_ERROR(CheckCount("the filter's size in bytes", message.ByteSizeLong(), limits::kFilterBytes));
  Filter filter;
  KNN_ASSIGN_OR_RETURN(filter.root_, Reader(schema).Read(message, "filter", 1));
  filter.key_ = message.SerializeAsString();
  return filter;
}

RowMask Filter::Match(const Points& points, absl::FunctionRef<const AttributeIndex&()> attributes) const {
  return root_.Match(points, attributes);
}

RowMask Filter::Node::Match(const Points& points, absl::FunctionRef<const AttributeIndex&()> attributes) const {
  if (kind == Kind::kLabel) return MatchTexts(points.labels);
  if (kind == Kind::kCategories) return MatchTexts(points.rows.categories[slot]);
  if (kind == Kind::kNumbers) {
    FilterValue value;
    return {points.size(), [&](size_t row) {
              value.number = points.rows.numbers_of(row)[slot];
              return !std::isnan(value.number) && Accepts(value);
            }};
  }
  if (kind == Kind::kAttribute) {
    RowMask rows(points.size());
    for (const Interval& interval : intervals) attributes().Mark(attribute, interval, rows);
    return rows;
  }
  RowMask rows = parts.front().Match(points, attributes);
  if (kind == Kind::kNot) return {points.size(), [&](size_t row) { return !rows.contains(row); }};
  for (const Node& part : std::span(parts).subspan(1)) {
    kind == Kind::kAll ? rows.Intersect(part.Match(points, attributes)) : rows.Unite(part.Match(points, attributes));
  }
  return rows;
}

RowMask Filter::Node::MatchTexts(const CodedColumn& column) const {
  std::vector<bool> accepted(column.dictionary.size());
  for (size_t code = 0; code < accepted.size(); ++code) {
    accepted[code] = Accepts({.type = FilterValue::Type::kText, .text = std::string(column.dictionary[code])});
  }
  return {column.codes.size(), [&](size_t row) { return column.has(row) && accepted[column.codes[row]]; }};
}

bool Filter::Node::Accepts(const FilterValue& value) const {
  const auto at =
      std::ranges::partition_point(intervals, [&](const Interval& interval) { return interval.IsBelow(value); });
  return at != intervals.end() && !at->IsAbove(value);
}

}  // namespace knn
