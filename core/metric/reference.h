// The reference distance. Every distance that a user sees comes from here, so it is the same on every processor: it is
// float64, subtracts before it scales, and adds in axis order without fused multiply-adds. Only
// minkowski and haversine rest on the C library, for powers and angles.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "core/metric/norm.h"

namespace knn {

// For each of `rows`, the ruler's total over table[row][axis] and query[axis]. A norm multiplies each gap by
// scales[axis], and kJaccard takes only 0 and 1. `table` holds query.size() values a row.
template <typename T>
void ReferenceTotals(Ruler ruler, std::span<const double> query, std::span<const double> scales, const T* table,
                     std::span<const uint32_t> rows, double* totals);

// The length under kHamming or kJaccard between two strings of packed bits, or two copies of words, of one size.
double CountLength(Ruler ruler, std::span<const std::byte> a, std::span<const std::byte> b);

// Scales finite values to length 1, however tiny or huge they are. Returns false for a zero vector, which stays as is.
bool Normalize(std::span<double> vector);

}  // namespace knn
