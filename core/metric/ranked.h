#pragma once

#include <bit>
#include <cstdint>
#include <span>

namespace knn {

// A node and the first 29 bits of its score, in a number that sorts by score and then by node. Its two lowest bits are
// free. As a double it is positive and normal, so it sorts the same with the instructions for those.
using Ranked = uint64_t;
inline constexpr Ranked kLastRanked = Ranked{1} << 62;

inline Ranked Rank(float score, uint32_t node) {
  const auto bits = std::bit_cast<int32_t>(score);
  return kLastRanked / 2 | Ranked{static_cast<uint32_t>(bits ^ (bits >> 31 | INT32_MIN)) >> 3} << 32 | node << 2;
}
inline uint32_t NodeOf(Ranked ranked) { return static_cast<uint32_t>(ranked) >> 2; }
inline float ScoreOf(Ranked ranked) {
  const auto bits = static_cast<int32_t>(ranked >> 32 << 3);
  return std::bit_cast<float>((bits ^ (~bits >> 31 | INT32_MIN)) & ~7);
}

// Of the first such score. There is at least one.
uint32_t PlaceOfLeast(std::span<const float> scores);

inline constexpr size_t kMergeStep = 8;

// Merges entrants, which it overwrites, into a sorted pool, and loses what no longer fits. The pool is aligned, filled
// up with kLastRanked, and a multiple of kMergeStep long. Returns a place before which it has not changed.
using MergeKernel = size_t (*)(std::span<Ranked> pool, std::span<Ranked> entrants);

// For the best instruction set that the processor has.
MergeKernel BestMergeKernel();

}  // namespace knn
