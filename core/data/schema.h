#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "knn/v1/spec.pb.h"

namespace knn {

using FeatureKind = v1::CollectionSpec::FeaturesCase;

// What messages call one row of a kind, such as "bit vector".
const char* NounFor(FeatureKind kind);

// Where a collection keeps each of its features. Immutable.
class Schema {
 public:
  // The spec must have come from ResolveSpec.
  explicit Schema(v1::CollectionSpec spec);

  const v1::CollectionSpec& spec() const { return spec_; }
  FeatureKind kind() const { return spec_.features_case(); }
  bool is_table() const { return spec_.has_table(); }
  bool is_sparse() const { return spec_.has_sparse() || spec_.has_tokens(); }
  // A bit vector's bits or a string's characters, and otherwise 0.
  size_t length() const { return spec_.bits().length() + spec_.text().length(); }
  // A dense vector's dimensions or a table's columns, and otherwise 0.
  size_t feature_count() const { return number_features_.size() + nominal_features_.size(); }
  size_t target_count() const { return std::max(spec_.target_names_size(), 1); }

  // The features that are held as numbers (dimensions, numeric and ordinal columns), and the rest, in order.
  const std::vector<uint32_t>& number_features() const { return number_features_; }
  const std::vector<uint32_t>& nominal_features() const { return nominal_features_; }
  double weight(size_t feature) const;

  // The rest is for tables only.
  const v1::Column& column(size_t feature) const { return spec_.table().columns(feature); }
  // The column's position in number_features() or nominal_features().
  size_t slot(size_t feature) const { return slots_[feature]; }
  // Under haversine, the column of latitudes. The other holds longitudes.
  std::optional<uint32_t> latitude() const { return latitude_; }
  // Refuses a number that the column cannot hold under the metric.
  absl::Status CheckValue(size_t feature, double number) const;
  // The feature of that name, or an error that lists the names.
  absl::StatusOr<uint32_t> FindColumn(const std::string& name) const;
  // The position of a level of an ordinal column, or an error that lists the levels.
  absl::StatusOr<uint32_t> FindLevel(size_t feature, const std::string& level) const;

 private:
  using Positions = absl::flat_hash_map<std::string, uint32_t>;

  v1::CollectionSpec spec_;
  std::vector<uint32_t> number_features_;
  std::vector<uint32_t> nominal_features_;
  std::vector<uint32_t> slots_;
  std::optional<uint32_t> latitude_;
  Positions columns_;
  std::vector<Positions> levels_;
};

}  // namespace knn
