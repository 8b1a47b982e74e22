// SIMD sorting, ascending.
#pragma once

#include <cstdint>
#include <span>

namespace knn {

void Sort(std::span<uint64_t> values);
// None may be NaN.
void Sort(std::span<double> values);

}  // namespace knn
