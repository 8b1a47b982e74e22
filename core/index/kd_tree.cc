#include "core/index/kd_tree.h"

#include <algorithm>
#include <vector>

#include "core/index/tree.h"

namespace knn {
namespace {

size_t WidestAxis(const Matrix& rows, std::span<const Entry> entries) {
  const size_t axes = rows.axes;
  thread_local std::vector<float> scratch;
  scratch.assign(2 * axes, 0);
  float* const sums = scratch.data();
  float* const squares = sums + axes;
  // Measuring from one of the rows keeps the sums from cancelling.
  const float* const origin = rows.row(RowOf(entries[entries.size() / 2]));
  float count = 0;
  for (size_t i = 0; i < entries.size(); i += SampleStep(entries), ++count) {
    const float* const row = rows.row(RowOf(entries[i]));
    for (size_t axis = 0; axis < axes; ++axis) {
      const float gap = std::min(std::max(row[axis] - origin[axis], -1e15F), 1e15F);
      sums[axis] += gap;
      squares[axis] += gap * gap;
    }
  }
  for (size_t axis = 0; axis < axes; ++axis) squares[axis] -= sums[axis] * sums[axis] / count;
  return std::max_element(squares, squares + axes) - squares;
}

uint32_t SplitByAxis(const Matrix& rows, std::span<Entry> entries) {
  const size_t axis = WidestAxis(rows, entries);
  for (Entry& entry : entries) entry = MakeEntry(rows.row(RowOf(entry))[axis], RowOf(entry));
  return RowOf(entries.front());
}

void FitBox(size_t axes, const Child& child, float* out) {
  for (size_t axis = 0; axis < axes; ++axis) {
    const float* const lows = child.block + (child.is_leaf ? 1 : 2) * axis * kBlockRows;
    const float* const highs = child.is_leaf ? lows : lows + kBlockRows;
    float low = lows[0];
    float high = highs[0];
    for (size_t i = 1; i < child.lanes; ++i) {
      low = std::min(low, lows[i]);
      high = std::max(high, highs[i]);
    }
    out[2 * axis * kBlockRows] = low;
    out[(2 * axis + 1) * kBlockRows] = high;
  }
}

}  // namespace

Buffer<uint32_t> KdOrder(const Matrix& rows) {
  return Split(rows.size(), [&](std::span<Entry> entries) { return SplitByAxis(rows, entries); }).order;
}

BuiltIndex BuildKdTree(const Matrix& rows) {
  const auto split = [&](std::span<Entry> entries) { return SplitByAxis(rows, entries); };
  const auto fit = [&](const Child& child, float* out) { FitBox(rows.axes, child, out); };
  return BuildTree(rows, split, {.score = &Kernels::score_boxes, .values = 2 * rows.axes, .fit = fit});
}

}  // namespace knn
