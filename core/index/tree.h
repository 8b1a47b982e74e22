// The one tree behind the k-d, ball and VP trees, which differ only in how they split rows and bound the parts.
//
// A node gathers about five levels of splits, and holds the bounds of up to 32 children as one block. One SIMD pass
// then stands for five unpredictable branches. A leaf is one block of rows.
#pragma once

#include <cstdint>
#include <span>

#include "absl/functional/function_ref.h"
#include "core/index/index.h"
#include "core/index/partition.h"

namespace knn {

// What a bound is made for.
struct Child {
  std::span<const uint32_t> rows;
  uint32_t pivot;  // The row that the split which made the child turned on.
  bool is_leaf;
  // A leaf's block of rows, or a node's block of bounds; and how many lanes of it are in use.
  const float* block;
  size_t lanes;
};

struct BoundPolicy {
  Kernels::ScoreBounds Kernels::* score;
  size_t values;  // In one bound.
  // Writes a child's bound, value i at out[i * kBlockRows]. Called from any thread.
  absl::FunctionRef<void(const Child& child, float* out)> fit;
};

// There must be at least one row.
BuiltIndex BuildTree(const Matrix& rows, SplitPolicy split, const BoundPolicy& bounds);

}  // namespace knn
