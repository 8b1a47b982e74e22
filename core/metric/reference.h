// The reference distance. Every distance that a user sees comes from here, so it is the same on every processor: it is
// float64, subtracts before it scales, and adds in axis order without fused multiply-adds. Only
// minkowski and haversine rest on the C library, for powers and angles.
#pragma once

#include <cstdint>
#include <span>

#include "core/metric/norm.h"

namespace knn {

// For each of `rows`, the ruler's total of |table[row][axis] - query[axis]| * scales[axis]. `table` holds query.size()
// values a row.
template <typename T>
void ReferenceTotals(Ruler ruler, std::span<const double> query, std::span<const double> scales, const T* table,
                     std::span<const uint32_t> rows, double* totals);

// Scales finite values to length 1, however tiny or huge they are. Returns false for a zero vector, which stays as is.
bool Normalize(std::span<double> vector);

}  // namespace knn
