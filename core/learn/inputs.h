// The values of a row before any projection: its numbers, and then a 0 or 1 for each fitted category.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "core/features/space.h"
#include "core/learn/examples.h"

namespace knn {

// A column's name, or as in "x7".
std::string FeatureName(const Schema& schema, size_t feature);

// The rest is for vectors and tables with a fit, and not under hamming or haversine.
struct Input {
  uint32_t feature;
  std::string name;  // As in "mass", "island=Dream" and "island=" for missing.
};
std::vector<Input> InputsOf(const Space& space);

// The inputs of some examples, one example after another: imputed, and if `scaled` then scaled and weighted too.
Buffer<double> ReadInputs(const Space& space, const Examples& examples, std::span<const uint32_t> chosen, bool scaled);

}  // namespace knn
