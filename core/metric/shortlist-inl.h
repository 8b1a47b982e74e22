// Keeping a probe's shortlist short, and putting it in order.
// Highway includes this once for each instruction set.
#if defined(KNN_CORE_METRIC_SHORTLIST_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef KNN_CORE_METRIC_SHORTLIST_INL_H_
#undef KNN_CORE_METRIC_SHORTLIST_INL_H_
#else
#define KNN_CORE_METRIC_SHORTLIST_INL_H_
#endif

#include <algorithm>
#include <array>
#include <limits>

#include "core/metric/score-inl.h"

HWY_BEFORE_NAMESPACE();
namespace knn::HWY_NAMESPACE {

inline constexpr float kPadding = std::numeric_limits<float>::quiet_NaN();

// For each set of lanes, its members in order. Without AVX-512, Highway's Compress copies such a table at every call.
template <size_t kCount>
alignas(64) constexpr auto kMembers = [] {
  std::array<std::array<int32_t, kCount>, 1 << kCount> table{};
  for (size_t set = 0; set < table.size(); ++set) {
    for (size_t lane = 0, count = 0; lane < kCount; ++lane) {
      if ((set >> lane & 1) != 0) table[set][count++] = lane;
    }
  }
  return table;
}();

// Writes the chosen lanes to the shortlist at `size`, and returns its new size.
template <typename Rows>
HWY_INLINE size_t Append(Floats scores, Rows rows, hn::Mask<FloatTag> chosen, size_t size, float* all_scores,
                         uint32_t* all_rows) {
  if constexpr (kLanes == 16) {
    scores = hn::Compress(scores, chosen);
    rows = hn::Compress(rows, hn::RebindMask(kUint, chosen));
  } else {
    std::array<uint8_t, 8> set;
    hn::StoreMaskBits(kFloat, chosen, set.data());
    const int32_t* const members = kMembers<std::min<size_t>(kLanes, 8)>[set[0]].data();
    scores = hn::TableLookupLanes(scores, hn::SetTableIndices(kFloat, members));
    rows = hn::TableLookupLanes(rows, hn::SetTableIndices(kUint, members));
  }
  hn::StoreU(scores, kFloat, all_scores + size);
  hn::StoreU(rows, kUint, all_rows + size);
  return size + hn::CountTrue(kFloat, chosen);
}

// For each lane of kCount vectors of pivots, the number of values below it. Scores are never negative, so they can be
// compared as integers.
template <size_t kCount, typename T>
HWY_INLINE void CountBelow(const Ints* pivots, std::span<const T> values, Ints* counts) {
#pragma GCC unroll 32
  for (size_t v = 0; v < kCount; ++v) counts[v] = hn::Zero(kInt);
  const auto is_below = [&](size_t i, size_t v) HWY_ATTR {
    return hn::ShiftRight<31>(hn::Sub(hn::Set(kInt, std::bit_cast<int32_t>(values[i])), pivots[v]));
  };
  size_t i = 0;
  for (; i + 2 <= values.size(); i += 2) {
    for (size_t v = 0; v < kCount; ++v) counts[v] = hn::Sub(counts[v], hn::Add(is_below(i, v), is_below(i + 1, v)));
  }
  for (size_t v = 0; i < values.size() && v < kCount; ++v) counts[v] = hn::Sub(counts[v], is_below(i, v));
}

// The lowest of kPivots pivots that at least k of the scores do not exceed; infinity if there is none.
template <size_t kPivots>
HWY_INLINE float LowestCovering(const float* pivots, std::span<const float> scores, size_t k) {
  constexpr size_t kCount = kPivots / kLanes;
  Ints above[kCount];
  for (size_t v = 0; v < kCount; ++v) {
    above[v] = hn::Add(hn::BitCast(kInt, hn::Load(kFloat, pivots + v * kLanes)), hn::Set(kInt, 1));
  }
  Ints covered[kCount];
  CountBelow<kCount>(above, scores, covered);
  auto lowest = hn::BitCast(kInt, hn::Set(kFloat, kInfinity));
  for (size_t v = 0; v < kCount; ++v) {
    const Ints pivot = hn::Sub(above[v], hn::Set(kInt, 1));
    lowest = hn::IfThenElse(hn::Lt(covered[v], hn::Set(kInt, k)), lowest, hn::Min(lowest, pivot));
  }
  return std::bit_cast<float>(hn::GetLane(hn::MinOfLanes(kInt, lowest)));
}

// Drops what is beyond the limit from the first `span` entries of the shortlist.
HWY_INLINE void Sweep(Probe& probe, size_t span) {
  float* const scores = probe.scores.data();
  uint32_t* const rows = probe.rows.data();
  const Floats limit = hn::Set(kFloat, probe.limit);
  size_t kept = 0;
  for (size_t i = 0; i < span; i += kLanes) {
    const Floats some = hn::Load(kFloat, scores + i);
    kept = Append(some, hn::Load(kUint, rows + i), hn::Le(some, limit), kept, scores, rows);
  }
  probe.size = kept;
  probe.tighten_at = kept + 2 + kept / 2;
}

// Lowers the limit to that of the k-th score, or of a score a little past it, and drops the rows beyond. It counts
// against many pivots at once, and short lists are padded to a fixed length: a heap, a sorted list or a loop of varying
// length would each cost more in mispredicted branches than all this arithmetic does.
HWY_NOINLINE inline void Tighten(Probe& probe) {
  float* const scores = probe.scores.data();
  const size_t size = probe.size;
  // NaN is within no limit, and as an integer it is above every score.
  for (size_t i = 0; i < 16; i += kLanes) hn::StoreU(hn::Set(kFloat, kPadding), kFloat, scores + size + i);
  if (size <= 16) {
    probe.Lower(LowestCovering<16>(scores, {scores, 16}, probe.k));
    Sweep(probe, 16);
  } else if (size <= 32) {
    probe.Lower(LowestCovering<32>(scores, {scores, 32}, probe.k));
    Sweep(probe, 32);
  } else {
    HWY_ALIGN_MAX float sample[32];
    for (size_t i = 0; i < 32; ++i) sample[i] = scores[i * size / 32];
    probe.Lower(LowestCovering<32>(sample, {scores, size}, probe.k));
    Sweep(probe, size);
  }
}

HWY_INLINE void Place(std::span<const int32_t> keys, int32_t* places) {
  constexpr size_t kCount = 16 / kLanes;
  for (size_t first = 0; first < keys.size(); first += 16) {
    Ints own[kCount];
    Ints below[kCount];
    for (size_t v = 0; v < kCount; ++v) own[v] = hn::LoadU(kInt, keys.data() + first + v * kLanes);
    CountBelow<kCount>(own, keys, below);
    for (size_t v = 0; v < kCount; ++v) hn::StoreU(below[v], kInt, places + first + v * kLanes);
  }
}

inline size_t Finish(Probe& probe, uint32_t* out) {
  if (probe.size > probe.k) Tighten(probe);
  const size_t size = probe.size;
  const uint32_t* const rows = probe.rows.data();
  if (size == 1) {
    out[0] = rows[0];
  } else if (size > kMostPlaced) {
    std::copy_n(rows, size, out);
  } else {
    HWY_ALIGN_MAX int32_t keys[kMostPlaced];
    HWY_ALIGN_MAX int32_t places[kMostPlaced];
    for (size_t first = 0; first < size; first += 16) {
      for (size_t i = first; i < first + 16; i += kLanes) {
        const Ints score = hn::BitCast(kInt, hn::Load(kFloat, &probe.scores[i]));
        const Ints position = hn::Add(hn::Iota(kInt, 0), hn::Set(kInt, i));
        hn::Store(hn::Or(hn::AndNot(hn::Set(kInt, kMostPlaced - 1), score), position), kInt, keys + i);
      }
    }
    Place({keys, size}, places);
    for (size_t i = 0; i < size; ++i) out[places[i]] = rows[i];
  }
  return size;
}

}  // namespace knn::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
