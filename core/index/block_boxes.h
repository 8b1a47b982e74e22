#pragma once

#include <span>

#include "core/index/index.h"

namespace knn {

// A box about each block of rows, over their few leading parts, which lets a scan under kL2 skip far blocks and start
// with near ones. The boxes of 32 blocks, a stretch, are scored at once. Immutable.
class BlockBoxes {
 public:
  static constexpr size_t kAxes = 16;

  // The rows have kAxes parts, and are in `order`. Each may be off by its error.
  BlockBoxes(const Matrix& rows, std::span<const float> errors, std::span<const uint32_t> order);

  size_t bytes() const { return BytesOf(boxes_); }

  // Readies `probe` for a query's parts, which must outlive it and may be off by `error`.
  static void Aim(const float* parts, float error, Probe& probe);

  // As Kernels::score_boxes.
  BoundKey Score(const Kernels& kernels, size_t stretch, const Probe& probe, BoundKey* keys) const {
    const size_t blocks = std::min(block_count_ - stretch * kBlockRows, kBlockRows);
    return kernels.score_boxes(&boxes_[stretch * kStretchValues], UINT32_MAX >> (kBlockRows - blocks), probe, keys);
  }

  BlockBoxes() = default;
  void Transfer(auto& archive) { archive(block_count_, boxes_); }

 private:
  static constexpr size_t kStretchValues = 2 * kAxes * kBlockRows;

  size_t block_count_;
  Buffer<float> boxes_;
};

}  // namespace knn
