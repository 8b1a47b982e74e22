#pragma once

#include <cstdint>
#include <span>

#include "core/index/index.h"

namespace knn {

inline size_t BlockCount(size_t rows) { return (rows + kBlockRows - 1) / kBlockRows; }

// The rows in the kernels' layout, in `order` unless that is empty. The last block is filled up with its last row.
Buffer<float> ToBlocks(const Matrix& rows, std::span<const uint32_t> order);

}  // namespace knn
