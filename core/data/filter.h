#pragma once

#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "core/data/attribute_index.h"
#include "core/data/points.h"
#include "core/data/row_mask.h"
#include "knn/v1/filter.pb.h"

namespace knn {

// A filter that has been checked against a schema. Immutable.
class Filter {
 public:
  // An error names the place, as in "filter.all_of[1].range".
  static absl::StatusOr<Filter> Read(const Schema& schema, const v1::Filter& message);

  // The same for equal messages.
  const std::string& key() const { return key_; }

  // The rows that pass. `attributes` is called only if the filter tests one.
  RowMask Match(const Points& points, absl::FunctionRef<const AttributeIndex&()> attributes) const;

 private:
  class Reader;

  struct Node {
    enum class Kind { kAll, kAny, kNot, kAttribute, kLabel, kNumbers, kCategories };

    RowMask Match(const Points& points, absl::FunctionRef<const AttributeIndex&()> attributes) const;
    RowMask MatchTexts(const CodedColumn& column) const;
    bool Accepts(const FilterValue& value) const;

    Kind kind = Kind::kAll;
    std::vector<Node> parts;
    std::string attribute;
    size_t slot = 0;                  // Of a column.
    std::vector<Interval> intervals;  // What a test accepts: in order, and disjoint.
  };

  std::string key_;
  Node root_;
};

}  // namespace knn
