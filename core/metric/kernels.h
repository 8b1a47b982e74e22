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

// `place` takes quadratic time without a branch, which beats sorting up to this many keys.
inline constexpr size_t kMostPlaced = 256;

// All blocks, and arrays of keys, are aligned to 64 bytes.
struct Kernels {
  // Scores blocks [first, last) of `blocks`, shortlists the rows within the limit, and lowers the limit as it can.
  void (*scan)(const float* blocks, size_t first, size_t last, Probe& probe);

  // Call once the last block is scanned. Writes the rows that are still within the limit to `out`, which has room for
  // probe.size, and returns their number. Up to kMostPlaced come nearly in order: by the leading bits of their scores.
  size_t (*finish)(Probe& probe, uint32_t* out);

  // Writes the keys of a block of boxes, kNoBox for those whose bit is not in `wanted`, and returns the lowest. For
  // each axis the block holds 32 lower ends, then 32 upper ends.
  BoxKey (*score_boxes)(const float* boxes, uint32_t wanted, std::span<const float> query, BoxKey* keys);

  // The lowest of a block's keys above `after`, or kNoBox or more if there is none.
  BoxKey (*next_box)(const BoxKey* keys, BoxKey after);

  // Sets places[i] to the position that keys[i] takes when the keys, which are distinct and not negative, are sorted.
  // Both arrays have room for kMostPlaced.
  void (*place)(std::span<const int32_t> keys, int32_t* places);
};

// The kernels for the best instruction set that the processor has.
const Kernels& KernelsFor(Norm norm);

// That instruction set, such as "AVX2".
const char* SimdTargetName();

}  // namespace knn
