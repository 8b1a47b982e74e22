// The SIMD loops, compiled for several instruction sets and chosen at run time.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>

#include "core/metric/norm.h"
#include "core/metric/probe.h"

namespace knn {

// A box's score, rounded down, with the box's place in its block in the low bits. Keys order as scores do.
using BoxKey = uint32_t;
inline uint32_t PlaceOf(BoxKey key) { return key % kBlockRows; }
// No box in the block has this key or a higher one.
inline constexpr BoxKey kNoBox = 0x7FFFFFE0;
inline bool IsWithin(BoxKey key, float limit) { return key - PlaceOf(key) <= std::bit_cast<uint32_t>(limit); }

// All blocks, and arrays of keys, are aligned to 64 bytes.
struct Kernels {
  // Scores blocks [first, last) of `blocks`, shortlists the rows within the limit, and lowers the limit as it can.
  void (*scan)(const float* blocks, size_t first, size_t last, Probe& probe);

  // Drops from the shortlist what it can. Call once the last block is scanned.
  void (*finish)(Probe& probe);

  // Writes the keys of a block of `count` boxes, and returns the lowest. For each axis the block holds 32 lower ends,
  // then 32 upper ends.
  BoxKey (*score_boxes)(const float* boxes, size_t count, std::span<const float> query, BoxKey* keys);

  // The lowest of a block's keys above `after`, or kNoBox or more if there is none.
  BoxKey (*next_box)(const BoxKey* keys, BoxKey after);

  // Sets places[i] to the position that pair i takes when (distances[i], ranks[i]) are sorted. The pairs are distinct.
  // Takes quadratic time without a branch, which beats sorting up to about a hundred. Reads and writes up to 16 entries
  // past `count` in each array.
  void (*place)(const double* distances, const double* ranks, size_t count, int64_t* places);
};

// The kernels for the best instruction set that the processor has.
const Kernels& KernelsFor(Norm norm);

// That instruction set, such as "AVX2".
const char* SimdTargetName();

}  // namespace knn
