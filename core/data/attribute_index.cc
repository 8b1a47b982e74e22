#include "core/data/attribute_index.h"

#include <algorithm>
#include <utility>

#include "knn/store/v1/records.pb.h"

namespace knn {

FilterValue FilterValue::Of(const v1::Attribute& attribute) {
  if (attribute.has_text()) return {.type = Type::kText, .text = attribute.text()};
  if (attribute.has_boolean()) return {.type = Type::kBoolean, .number = attribute.boolean() ? 1.0 : 0.0};
  if (attribute.has_number()) return {.number = attribute.number()};
  const auto nearest = static_cast<double>(attribute.integer());
  return {.number = nearest, .rest = static_cast<int32_t>(attribute.integer() - static_cast<__int128>(nearest))};
}

bool Interval::IsAbove(const FilterValue& value) const {
  if (value.type != type) return value.type < type;
  return low && (includes_low ? value < *low : value <= *low);
}

bool Interval::IsBelow(const FilterValue& value) const {
  if (value.type != type) return value.type > type;
  return high && (includes_high ? value > *high : value >= *high);
}

AttributeIndex::AttributeIndex(const Points& points) {
  std::map<std::string, std::vector<std::pair<FilterValue, uint32_t>>> columns;
  store::v1::Attributes parsed;
  for (uint32_t row = 0; row < points.attributes.size(); ++row) {
    parsed.ParseFromArray(points.attributes[row].data(), points.attributes[row].size());
    for (const auto& [name, value] : parsed.values()) columns[name].emplace_back(FilterValue::Of(value), row);
  }
  for (auto& [name, column] : columns) {
    std::ranges::sort(column);
    Postings& postings = attributes_[name];
    for (auto& [value, row] : column) {
      if (postings.values.empty() || postings.values.back() != value) {
        postings.values.push_back(std::move(value));
        postings.starts.push_back(postings.rows.size());
      }
      postings.rows.push_back(row);
    }
    postings.starts.push_back(postings.rows.size());
  }
}

void AttributeIndex::Mark(const std::string& name, const Interval& interval, RowMask& rows) const {
  const auto found = attributes_.find(name);
  if (found == attributes_.end()) return;
  const Postings& postings = found->second;
  const auto start_after = [&](auto is_before) {
    return postings.starts[std::ranges::partition_point(postings.values, is_before) - postings.values.begin()];
  };
  const size_t end = start_after([&](const FilterValue& value) { return !interval.IsBelow(value); });
  for (size_t i = start_after([&](const FilterValue& value) { return interval.IsAbove(value); }); i < end; ++i) {
    rows.Add(postings.rows[i]);
  }
}

}  // namespace knn
