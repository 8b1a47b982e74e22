#include "core/metric/kernels.h"

#include <algorithm>
#include <array>
#include <limits>

// The loops keep arrays of vectors, which the sizeless vectors of SVE and RVV do not allow.
#define HWY_DISABLED_TARGETS (HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/metric/kernels.cc"
#include <hwy/foreach_target.h>
// Must follow foreach_target.h.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace knn::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

using FloatTag = hn::CappedTag<float, 16>;
using Floats = hn::Vec<FloatTag>;
constexpr FloatTag kFloat;
constexpr hn::RebindToUnsigned<FloatTag> kUint;
constexpr hn::RebindToSigned<FloatTag> kInt;
using Ints = hn::Vec<decltype(kInt)>;
constexpr size_t kLanes = hn::MaxLanes(kFloat);
constexpr size_t kVectors = kBlockRows / kLanes;
constexpr float kPadding = std::numeric_limits<float>::quiet_NaN();
constexpr float kInfinity = std::numeric_limits<float>::infinity();

template <Norm kNorm>
HWY_INLINE Floats Step(Floats total, Floats gap) {
  if constexpr (kNorm == Norm::kL2) return hn::MulAdd(gap, gap, total);
  if constexpr (kNorm == Norm::kL1) return hn::Add(total, hn::Abs(gap));
  return hn::Max(total, hn::Abs(gap));
}

template <Norm kNorm>
HWY_INLINE Floats Join(Floats a, Floats b) {
  return kNorm == Norm::kMax ? hn::Max(a, b) : hn::Add(a, b);
}

struct PointGaps {
  static constexpr size_t kStride = kBlockRows;
  static HWY_INLINE Floats Gap(const float* values, Floats query) { return hn::Sub(query, hn::Load(kFloat, values)); }
};

struct BoxGaps {
  static constexpr size_t kStride = 2 * kBlockRows;
  static HWY_INLINE Floats Gap(const float* ends, Floats query) {
    return hn::Sub(query, hn::Min(hn::Max(query, hn::Load(kFloat, ends)), hn::Load(kFloat, ends + kBlockRows)));
  }
};

template <Norm kNorm, typename Gaps>
HWY_INLINE void AddAxis(const float* block, std::span<const float> query, size_t axis, Floats* totals) {
  const Floats value = hn::Set(kFloat, query[axis]);
  for (size_t v = 0; v < kVectors; ++v) {
    totals[v] = Step<kNorm>(totals[v], Gaps::Gap(block + axis * Gaps::kStride + v * kLanes, value));
  }
}

// The scores of a block of points or boxes. Even and odd axes add up apart, so that fewer steps wait on each other.
template <Norm kNorm, typename Gaps>
HWY_INLINE void Score(const float* block, std::span<const float> query, Floats* scores) {
  Floats odd[kVectors];
#pragma GCC unroll 32  // Or GCC clears them in memory, with a slow string instruction.
  for (size_t v = 0; v < kVectors; ++v) scores[v] = odd[v] = hn::Zero(kFloat);
  size_t axis = 0;
  for (; axis + 2 <= query.size(); axis += 2) {
    AddAxis<kNorm, Gaps>(block, query, axis, scores);
    AddAxis<kNorm, Gaps>(block, query, axis + 1, odd);
  }
  if (axis < query.size()) AddAxis<kNorm, Gaps>(block, query, axis, scores);
  for (size_t v = 0; v < kVectors; ++v) scores[v] = Join<kNorm>(scores[v], odd[v]);
}

// Vector v's share of a set of a block's rows.
HWY_INLINE hn::Mask<FloatTag> LanesOf(uint32_t rows, size_t v) {
  const uint64_t bits = rows >> (v * kLanes);
  return hn::LoadMaskBits(kFloat, reinterpret_cast<const uint8_t*>(&bits));
}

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
HWY_NOINLINE void Tighten(Probe& probe) {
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

template <Norm kNorm>
void Scan(const float* blocks, size_t first, size_t last, Probe& probe) {
  const std::span<const float> query = probe.query;
  probe.scored_blocks += last - first;
  for (size_t block = first; block < last; ++block) {
    Floats scores[kVectors];
    Score<kNorm, PointGaps>(blocks + block * kBlockRows * query.size(), query, scores);
    Floats limit = hn::Set(kFloat, probe.limit);
    Floats lowest = scores[0];
    for (size_t v = 1; v < kVectors; ++v) lowest = hn::Min(lowest, scores[v]);
    if (hn::AllFalse(kFloat, hn::Le(lowest, limit))) continue;

    hn::Mask<FloatTag> allowed[kVectors];
    for (size_t v = 0; v < kVectors; ++v) allowed[v] = LanesOf(probe.mask[block], v);
    if (probe.k == 1) {
      // The k-th score is then a plain minimum.
      lowest = hn::Set(kFloat, kInfinity);
      for (size_t v = 0; v < kVectors; ++v) lowest = hn::IfThenElse(allowed[v], hn::Min(lowest, scores[v]), lowest);
      probe.Lower(hn::GetLane(hn::MinOfLanes(kFloat, lowest)));
      limit = hn::Set(kFloat, probe.limit);
    }
    probe.Reserve();
    size_t size = probe.size;
    for (size_t v = 0; v < kVectors; ++v) {
      const auto rows = hn::Add(hn::Iota(kUint, v * kLanes), hn::Set(kUint, block * kBlockRows));
      size = Append(scores[v], rows, hn::And(hn::Le(scores[v], limit), allowed[v]), size, probe.scores.data(),
                    probe.rows.data());
    }
    probe.size = size;
    if (probe.k > 1 && size >= probe.tighten_at) Tighten(probe);
  }
}

template <Norm kNorm>
BoxKey ScoreBoxes(const float* boxes, uint32_t wanted, std::span<const float> query, BoxKey* keys) {
  Floats scores[kVectors];
  Score<kNorm, BoxGaps>(boxes, query, scores);
  const auto none = hn::Set(kUint, kNoBox);
  auto lowest = none;
  for (size_t v = 0; v < kVectors; ++v) {
    const auto places = hn::Iota(kUint, v * kLanes);
    const auto key = hn::Or(hn::AndNot(hn::Set(kUint, kBlockRows - 1), hn::BitCast(kUint, scores[v])), places);
    const auto used_key = hn::IfThenElse(hn::RebindMask(kUint, LanesOf(wanted, v)), key, none);
    hn::Store(used_key, kUint, keys + v * kLanes);
    lowest = hn::Min(lowest, used_key);
  }
  return hn::GetLane(hn::MinOfLanes(kUint, lowest));
}

BoxKey NextBox(const BoxKey* keys, BoxKey after) {
  // Keys up to `after` wrap around to the top of the range.
  const auto floor = hn::Set(kUint, after + 1);
  auto lowest = hn::Set(kUint, kNoBox - (after + 1));
  for (size_t v = 0; v < kVectors; ++v) lowest = hn::Min(lowest, hn::Sub(hn::Load(kUint, keys + v * kLanes), floor));
  return hn::GetLane(hn::MinOfLanes(kUint, lowest)) + after + 1;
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

size_t Finish(Probe& probe, uint32_t* out) {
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

template <Norm kNorm>
constexpr Kernels kKernels = {
    .scan = &Scan<kNorm>, .finish = Finish, .score_boxes = &ScoreBoxes<kNorm>, .next_box = NextBox, .place = Place};

}  // namespace

const Kernels* Choose(Norm norm) {
  if (norm == Norm::kL2) return &kKernels<Norm::kL2>;
  return norm == Norm::kL1 ? &kKernels<Norm::kL1> : &kKernels<Norm::kMax>;
}

const char* Name() { return hwy::TargetName(HWY_TARGET); }

}  // namespace knn::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace knn {

HWY_EXPORT(Choose);
HWY_EXPORT(Name);

const Kernels& KernelsFor(Norm norm) { return *HWY_DYNAMIC_DISPATCH(Choose)(norm); }

const char* SimdTargetName() { return HWY_DYNAMIC_DISPATCH(Name)(); }

}  // namespace knn
#endif
