// Seeded data for property tests.
#pragma once

#include <random>
#include <string>

#include "knn/v1/point.pb.h"
#include "knn/v1/spec.pb.h"

namespace knn::testing {

using Random = std::mt19937;

// A table with every type of column, and feature weights.
v1::CollectionSpec MixedTableSpec();
// A row of it, in which any value may be missing.
v1::Point RandomRow(const std::string& id, Random& random);

// Ways in which vectors are hard for a float32 filter.
enum class Shape { kGaussian, kGrid, kLargeOffset, kHeavyTails, kOutliers, kTiny, kHuge, kFarClusters };
v1::Point RandomVector(const std::string& id, Shape shape, size_t dimensions, Random& random);

// A point of the spec's bits, text, sparse vectors or tokens. Some are empty, many are alike, and some indices and
// tokens are far more common than others.
v1::Point RandomDiscrete(const std::string& id, const v1::CollectionSpec& spec, Shape values, Random& random);

}  // namespace knn::testing
