#pragma once

#include <span>

#include "knn/v1/spec.pb.h"

namespace knn {

// Totals of weights that differ by less than this share are equal but for rounding.
inline constexpr double kWeightTolerance = 1e-12;

// Multiplies each neighbour's own weight by the weight of its distance, up to a factor that all share. The distances
// are ascending. Returns false if no neighbour has any weight.
bool Weigh(const v1::Weighting& weighting, std::span<const double> distances, std::span<double> weights);

}  // namespace knn
