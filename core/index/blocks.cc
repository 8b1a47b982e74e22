#include "core/index/blocks.h"

#include <algorithm>

#include "core/parallel/parallel_for.h"

namespace knn {

Buffer<float> ToBlocks(const Matrix& rows, std::span<const uint32_t> order) {
  const size_t count = rows.size();
  const size_t axes = rows.axes;
  Buffer<float> blocks(BlockCount(count) * kBlockRows * axes);
  ParallelFor(BlockCount(count), 2048 / axes, [&](size_t begin, size_t end) {
    for (size_t block = begin; block < end; ++block) {
      float* const out = &blocks[block * kBlockRows * axes];
      for (size_t lane = 0; lane < kBlockRows; ++lane) {
        const size_t place = std::min(block * kBlockRows + lane, count - 1);
        const float* const row = rows.row(order.empty() ? place : order[place]);
        for (size_t axis = 0; axis < axes; ++axis) out[axis * kBlockRows + lane] = row[axis];
      }
    }
  });
  return blocks;
}

}  // namespace knn
