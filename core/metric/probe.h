#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>

#include "core/data/buffer.h"
#include "core/data/row_mask.h"
#include "core/metric/norm.h"

namespace knn {

// The kernels work on this many rows, or bounds, at once. A block holds them by axis: 32 values of axis 0, then of 1...
inline constexpr size_t kBlockRows = RowMask::kWordRows;

// One query's pass over one segment in float32, and its shortlist: the rows seen so far that could be among the k
// nearest. A score is a float32 length, squared under L2. Reusable, and not thread-safe.
struct Probe {
  // Lengths from here up may have overflowed or been clamped, so they prune nothing.
  static constexpr float kFar = 1e18F;
  // The least slack. It covers the underflow of tiny gaps and of their squares.
  static constexpr float kUnderflow = 0x1p-60F;

  // Empties the shortlist. No row beyond `length` is wanted.
  void Start(float length) {
    size = scored_blocks = scored_nodes = 0;
    tighten_at = k;
    limit = LimitFor(length);
  }

  // The highest score that a row can have if it is truly no farther than a row of this computed length.
  float LimitFor(float length) const {
    const float widened = length * growth + slack;
    if (!(widened < kFar)) return std::numeric_limits<float>::infinity();
    return ruler.norm == Norm::kL2 ? widened * widened : widened;
  }

  // Notes that k rows score no more than this.
  void Lower(float score) { limit = std::min(limit, LimitFor(ruler.norm == Norm::kL2 ? std::sqrt(score) : score)); }

  // Makes room for the kernels to write two blocks past the end of the shortlist.
  void Reserve() {
    if (size + 2 * kBlockRows <= scores.size()) [[likely]] {
      return;
    }
    scores.resize(2 * size + 8 * kBlockRows);
    rows.resize(scores.size());
  }

  Ruler ruler;
  size_t k = 0;
  std::span<const float> query;
  const uint32_t* mask = nullptr;  // The rows that may be shortlisted, a word per block.
  float growth = 1;                // The relative and the absolute error of comparing two lengths.
  float slack = 0;

  float limit = 0;  // Rows that score strictly above this cannot be in the answer.
  size_t size = 0;
  size_t tighten_at = 0;  // The size at which the limit is next worked out.
  Buffer<float> scores;
  Buffer<uint32_t> rows;
  // Since it started: blocks of rows, and blocks of bounds.
  size_t scored_blocks = 0;
  size_t scored_nodes = 0;
};

}  // namespace knn
