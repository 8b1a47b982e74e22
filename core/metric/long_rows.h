#pragma once

#include <cstdint>
#include <span>

#include "core/metric/norm.h"

namespace knn {

// A row is loaded this far ahead, so a caller can gain by loading this much of its start.
inline constexpr size_t kBytesAhead = 512;
// Axes are taken this many at a time.
inline constexpr size_t kLongRowStep = 16;

// ReferenceTotals over the first `axes` axes, a multiple of kLongRowStep, under kL1, kL2 or kDot. Each row has a lane
// of its own, in which its terms are still added in axis order.
void LongRowTotals(Norm norm, std::span<const double> query, size_t axes, const double* scales, const float* table,
                   std::span<const uint32_t> rows, double* totals);
void LongRowTotals(Norm norm, std::span<const double> query, size_t axes, const double* scales, const double* table,
                   std::span<const uint32_t> rows, double* totals);

}  // namespace knn
