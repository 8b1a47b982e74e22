#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/data/points.h"
#include "core/data/row_mask.h"
#include "knn/v1/point.pb.h"

namespace knn {

// A value as filters compare it. Values of one type are together in the order.
struct FilterValue {
  enum class Type { kNumber, kBoolean, kText };

  // The attribute has its kind set, and is not NaN.
  static FilterValue Of(const v1::Attribute& attribute);

  auto operator<=>(const FilterValue&) const = default;

  Type type = Type::kNumber;
  // An integer is its nearest double plus what that leaves, so that it is compared with numbers exactly.
  double number = 0;
  int32_t rest = 0;
  std::string text = {};
};

// Values of one type. An absent end is open.
struct Interval {
  bool IsAbove(const FilterValue& value) const;
  bool IsBelow(const FilterValue& value) const;

  FilterValue::Type type;
  std::optional<FilterValue> low;
  std::optional<FilterValue> high;
  bool includes_low = true;
  bool includes_high = true;
};

// For each attribute of some points, its distinct values in order, and the rows that have each. Immutable.
class AttributeIndex {
 public:
  explicit AttributeIndex(const Points& points);

  // Adds the rows whose attribute of that name is in the interval.
  void Mark(const std::string& name, const Interval& interval, RowMask& rows) const;

 private:
  struct Postings {
    std::vector<FilterValue> values;
    std::vector<uint32_t> starts;  // Where each value's rows begin, and where the last one's end.
    std::vector<uint32_t> rows;
  };

  std::map<std::string, Postings> attributes_;
};

}  // namespace knn
