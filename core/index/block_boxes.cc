#include "core/index/block_boxes.h"

#include <algorithm>

#include "core/index/blocks.h"

namespace knn {

BlockBoxes::BlockBoxes(const Matrix& rows, std::span<const float> errors, std::span<const uint32_t> order)
    : block_count_(BlockCount(rows.size())), boxes_(BlockCount(block_count_) * kStretchValues, 0) {
  for (size_t place = 0; place < order.size(); ++place) {
    const size_t block = place / kBlockRows;
    float* ends = &boxes_[block / kBlockRows * kStretchValues + block % kBlockRows];
    for (size_t axis = 0; axis < kAxes; ++axis, ends += 2 * kBlockRows) {
      const float low = rows.row(order[place])[axis] - errors[order[place]];
      const float high = rows.row(order[place])[axis] + errors[order[place]];
      ends[0] = place % kBlockRows == 0 ? low : std::min(ends[0], low);
      ends[kBlockRows] = place % kBlockRows == 0 ? high : std::max(ends[kBlockRows], high);
    }
  }
}

void BlockBoxes::Aim(const float* parts, float error, Probe& probe) {
  probe.query = {parts, kAxes};
  probe.growth = 1 + 0x1p-18F;
  probe.slack = error * probe.growth + Probe::kUnderflow;
}

}  // namespace knn
