#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <memory>
#include <numbers>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "core/data/schema.h"
#include "core/metric/metric.h"

namespace knn {

// A collection's features, metric and fit, compiled to plain axes, so that indexes know nothing of tables.
//
// A row has a position: its numbers with the missing ones imputed, then a 0 or 1 for each fitted category. The gap
// between two positions on an axis is multiplied by that axis's scale, and under mahalanobis the gaps are then
// whitened. Under cosine the position is instead the unit vector of the scaled row, with one more axis to mark a stored
// zero vector; under dot it is the scaled row; under haversine it is a point of the unit sphere; and in these all
// scales are 1. Under hamming a nominal column, or a character of a string, is one axis with a number for each value.
// Under a projection the imputed, one-hot values are only its inputs, and its components stand in for the scaled row.
// Bit vectors and sparse rows are measured as they are stored, and have no position. Immutable.
class Space {
 public:
  static constexpr uint32_t kNoAxis = UINT32_MAX;
  static constexpr double kEarthDiameter = 2 * 6371.0088;

  // A fit with no features stands for the identity.
  Space(std::shared_ptr<const Schema> schema, v1::Fit fit);

  const Schema& schema() const { return *schema_; }
  const std::shared_ptr<const Schema>& shared_schema() const { return schema_; }
  const v1::Fit& fit() const { return fit_; }
  const MetricTraits& metric() const { return metric_; }

  bool has_positions() const { return has_positions_; }
  // Whether a row's imputed, one-hot values are its position.
  bool is_plain() const { return metric_.mapping == Mapping::kNone && factors_.empty() && !fit_.has_projection(); }
  size_t axis_count() const { return scales_.size(); }
  std::span<const double> scales() const { return scales_; }
  // What stands in for each missing number.
  std::span<const double> medians() const { return medians_; }
  // The axis of a category of a nominal column, or of its missing value; kNoAxis if the fit has not seen it.
  uint32_t AxisOf(size_t slot, std::optional<std::string_view> category) const;

  // The number of a row's imputed, one-hot values, and what each is multiplied by once it is centred.
  size_t input_count() const { return input_scales_.size(); }
  std::span<const double> input_scales() const { return input_scales_; }
  // Centres, scales and weighs such values, in place. They are capped at limits::kMagnitude.
  void Scale(std::span<double> inputs) const;

  // Turns imputed, one-hot values, or the components of a projection, into a position, in place.
  void Finish(std::span<double> position) const;

  // Turns a position into its gaps from another, whose norm is the length between them.
  void ToGaps(std::span<double> position, std::span<const double> from) const;

  // From a total of the reference to a distance, and from a distance to the length between two positions.
  double DistanceOf(double total) const;
  double LengthOf(double distance) const;
  double DistanceOfLength(double length) const {
    return metric_.mapping == Mapping::kUnit || metric_.mapping == Mapping::kSphere ? DistanceOf(length * length)
                                                                                    : length;
  }

 private:
  std::shared_ptr<const Schema> schema_;
  v1::Fit fit_;
  MetricTraits metric_;
  bool has_positions_ = !schema_->is_sparse() && !schema_->spec().has_bits();
  std::vector<double> medians_;
  std::vector<uint32_t> first_axes_;  // Of each nominal column.
  std::vector<double> input_centers_;
  std::vector<double> input_scales_;
  std::vector<double> scales_;
  // The transform that Finish applies, if any.
  std::vector<double> centers_;
  std::vector<double> factors_;
  std::vector<double> whitening_;  // As in Whitening. Empty for the identity.
};

inline double Space::DistanceOf(double total) const {
  if (metric_.mapping == Mapping::kUnit) return total / 2;
  const double length = metric_.ruler.LengthOf(total);
  return metric_.mapping == Mapping::kSphere ? kEarthDiameter * std::asin(std::min(length / 2, 1.0)) : length;
}

inline double Space::LengthOf(double distance) const {
  if (metric_.mapping == Mapping::kUnit) return std::sqrt(2 * distance);
  if (metric_.mapping != Mapping::kSphere) return distance;
  return 2 * std::sin(std::min(distance / kEarthDiameter, std::numbers::pi / 2));
}

}  // namespace knn
