// The SIMD loops, compiled for several instruction sets and chosen at run time.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>

#include "core/metric/norm.h"
#include "core/metric/probe.h"

namespace knn {

// The lowest score that a bound allows, rounded down, with the bound's place in its block in the low bits.
using BoundKey = uint32_t;
inline uint32_t PlaceOf(BoundKey key) { return key % kBlockRows; }
// No bound in the block has this key or a higher one.
inline constexpr BoundKey kNoBound = 0x7FFFFFE0;
inline bool IsWithin(BoundKey key, float limit) { return key - PlaceOf(key) <= std::bit_cast<uint32_t>(limit); }

// A shell is a centre, then the least and the greatest length from it.
inline size_t ShellValues(size_t axes) { return axes + 2; }

// `place` takes quadratic time without a branch, which beats sorting up to this many keys.
inline constexpr size_t kMostPlaced = 256;

// All blocks and arrays of keys are aligned to 64 bytes.
struct Kernels {
  // Scores blocks [first, last) of `blocks`, shortlists the rows within the limit, and lowers the limit as it can.
  void (*scan)(const float* blocks, size_t first, size_t last, Probe& probe);

  // Call once the last block is scanned. Writes the rows that are still within the limit to `out`, which has room for
  // probe.size, and returns their number. Up to kMostPlaced come nearly in order: by the leading bits of their scores.
  size_t (*finish)(Probe& probe, uint32_t* out);

  // Writes the keys of a block of bounds, kNoBound for those whose bit is not in `wanted`, and returns the lowest.
  using ScoreBounds = BoundKey (*)(const float* bounds, uint32_t wanted, const Probe& probe, BoundKey* keys);
  ScoreBounds score_boxes;        // A box is a lower and an upper end for each axis. Only under a norm.
  ScoreBounds score_shells;       // Of those that hold the query, the one with the nearest centre comes first.
  ScoreBounds score_shell_pairs;  // Each bound is what two shells have in common.

  // The lowest of a block's keys above `after`, or kNoBound or more if there is none.
  BoundKey (*next_bound)(const BoundKey* keys, BoundKey after);

  // Sets places[i] to the position that keys[i] takes when the keys, which are distinct and not negative, are sorted.
  // Both arrays have room for kMostPlaced.
  void (*place)(std::span<const int32_t> keys, int32_t* places);
};

// The kernels for the best instruction set that the processor has. There are none for kDot.
const Kernels& KernelsFor(Norm norm);

// That instruction set, such as "AVX2".
const char* SimdTargetName();

}  // namespace knn
