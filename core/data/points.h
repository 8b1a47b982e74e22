// Points as they were given, held by column.
#pragma once

#include <cmath>
#include <span>
#include <string_view>
#include <vector>

#include "core/data/buffer.h"
#include "core/data/schema.h"
#include "core/data/sparse_rows.h"
#include "core/data/strings.h"
#include "core/data/text_column.h"

namespace knn {

// The raw features of some points or queries.
struct Rows {
  // No rows, in the schema's shape.
  explicit Rows(const Schema& schema)
      : width(schema.number_features().size()), categories(schema.nominal_features().size()) {}

  // The chosen rows in order.
  static Rows Gather(const Schema& schema, std::span<const Rows* const> sources, std::span<const RowRef> refs);

  std::span<const float> vector(size_t row) const { return {vectors.data() + row * width, width}; }
  std::span<const double> numbers_of(size_t row) const { return {numbers.data() + row * width, width}; }
  // A row's values, where four bytes of a string count as one.
  size_t value_count(size_t row) const {
    if (!sparse.ends.empty()) return sparse.end(row) - sparse.begin(row);
    return strings.empty() ? width + categories.size() : (strings[row].size() + 3) / 4;
  }
  size_t bytes() const;

  size_t size = 0;
  size_t width;                         // Values per row in `vectors` or `numbers`, whichever is in use.
  Buffer<float> vectors;                // Dense vectors.
  Buffer<double> numbers;               // A table's numeric and ordinal columns. NaN is missing.
  std::vector<CodedColumn> categories;  // A table's nominal columns.
  TextColumn strings;                   // Strings, or packed bit vectors.
  SparseRows sparse;
};

struct Points {
  // No points, in the schema's shape.
  explicit Points(const Schema& schema) : rows(schema), target_count(schema.target_count()) {}

  // The chosen points in order.
  static Points Gather(const Schema& schema, std::span<const Points* const> sources, std::span<const RowRef> refs);

  // Sets the targets, weight and attributes of the point whose id was appended last.
  void AppendExtras(std::span<const double> point_targets, double point_weight, std::string_view point_attributes);

  size_t size() const { return rows.size; }
  // Empty if the point has none.
  std::span<const double> targets_of(size_t row) const {
    if (targets.empty() || std::isnan(targets[row * target_count])) return {};
    return {targets.data() + row * target_count, target_count};
  }
  double weight(size_t row) const { return weights.empty() ? 1 : weights[row]; }
  // An encoded store::v1::Attributes.
  std::string_view attributes_of(size_t row) const { return attributes.empty() ? std::string_view() : attributes[row]; }
  size_t bytes() const;

  TextColumn ids;
  Rows rows;
  CodedColumn labels;
  size_t target_count;
  // Each of these three is empty while no point needs it.
  Buffer<double> targets;  // NaN for a point with none.
  Buffer<double> weights;
  TextColumn attributes;
};

}  // namespace knn
