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
constexpr size_t kLanes = hn::MaxLanes(kFloat);
constexpr size_t kVectors = kBlockRows / kLanes;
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
  for (size_t v = 0; v < kVectors; ++v) scores[v] = odd[v] = hn::Zero(kFloat);
  size_t axis = 0;
  for (; axis + 2 <= query.size(); axis += 2) {
    AddAxis<kNorm, Gaps>(block, query, axis, scores);
    AddAxis<kNorm, Gaps>(block, query, axis + 1, odd);
  }
  if (axis < query.size()) AddAxis<kNorm, Gaps>(block, query, axis, scores);
  for (size_t v = 0; v < kVectors; ++v) scores[v] = Join<kNorm>(scores[v], odd[v]);
}

// Writes the chosen lanes to the shortlist at `size`, and returns its new size.
HWY_INLINE size_t Append(Floats scores, hn::Vec<decltype(kUint)> rows, hn::Mask<FloatTag> chosen, size_t size,
                         float* all_scores, uint32_t* all_rows) {
  hn::StoreU(hn::Compress(scores, chosen), kFloat, all_scores + size);
  hn::StoreU(hn::Compress(rows, hn::RebindMask(kUint, chosen)), kUint, all_rows + size);
  return size + hn::CountTrue(kFloat, chosen);
}

// The lowest of kCount vectors of pivots that at least k of the scores do not exceed; infinity if there is none.
template <size_t kCount>
HWY_INLINE float LowestCovering(const float* pivot_values, size_t pivot_count, std::span<const float> scores,
                                size_t k) {
  Floats pivots[kCount];
  hn::Vec<decltype(kInt)> covered[kCount];
  const Floats none = hn::Set(kFloat, kInfinity);
  for (size_t v = 0; v < kCount; ++v) {
    const auto used = hn::Lt(hn::Iota(kInt, v * kLanes), hn::Set(kInt, pivot_count));
    pivots[v] = hn::IfThenElse(hn::RebindMask(kFloat, used), hn::Load(kFloat, pivot_values + v * kLanes), none);
    covered[v] = hn::Zero(kInt);
  }
  for (const float score : scores) {
    for (size_t v = 0; v < kCount; ++v) {
      const auto covers = hn::RebindMask(kInt, hn::Le(hn::Set(kFloat, score), pivots[v]));
      covered[v] = hn::Sub(covered[v], hn::VecFromMask(kInt, covers));
    }
  }
  Floats lowest = none;
  for (size_t v = 0; v < kCount; ++v) {
    const auto too_few = hn::RebindMask(kFloat, hn::Lt(covered[v], hn::Set(kInt, k)));
    lowest = hn::Min(lowest, hn::IfThenElse(too_few, none, pivots[v]));
  }
  return hn::GetLane(hn::MinOfLanes(kFloat, lowest));
}

// Lowers the limit to that of the k-th score, or of a score a little past it, and drops the rows beyond. It counts
// against many pivots at once: a heap or a sorted list would mispredict a branch for most rows that enter.
HWY_NOINLINE void Tighten(Probe& probe) {
  float* const scores = probe.scores.data();
  uint32_t* const rows = probe.rows.data();
  const size_t size = probe.size;
  float kth = 0;
  if (size <= 16) {
    kth = LowestCovering<16 / kLanes>(scores, size, {scores, size}, probe.k);
  } else if (size <= kBlockRows) {
    kth = LowestCovering<kVectors>(scores, size, {scores, size}, probe.k);
  } else {
    HWY_ALIGN_MAX float sample[kBlockRows];
    for (size_t i = 0; i < kBlockRows; ++i) sample[i] = scores[i * size / kBlockRows];
    kth = LowestCovering<kVectors>(sample, kBlockRows, {scores, size}, probe.k);
  }
  probe.limit = std::min(probe.limit, probe.LimitFor(probe.norm == Norm::kL2 ? std::sqrt(kth) : kth));

  const Floats limit = hn::Set(kFloat, probe.limit);
  size_t kept = 0;
  for (size_t i = 0; i < size; i += kLanes) {
    const Floats some = hn::Load(kFloat, scores + i);
    const auto within = hn::And(hn::Le(some, limit), hn::FirstN(kFloat, std::min(size - i, kLanes)));
    kept = Append(some, hn::Load(kUint, rows + i), within, kept, scores, rows);
  }
  probe.size = kept;
  probe.tighten_at = kept + 1 + kept / 4;
}

void Finish(Probe& probe) {
  if (probe.size > probe.k) Tighten(probe);
}

template <Norm kNorm>
void Scan(const float* blocks, size_t first, size_t last, Probe& probe) {
  const std::span<const float> query = probe.query;
  probe.scored_blocks += last - first;
  for (size_t block = first; block < last; ++block) {
    Floats scores[kVectors];
    Score<kNorm, PointGaps>(blocks + block * kBlockRows * query.size(), query, scores);
    const Floats limit = hn::Set(kFloat, probe.limit);
    Floats lowest = scores[0];
    for (size_t v = 1; v < kVectors; ++v) lowest = hn::Min(lowest, scores[v]);
    if (hn::AllFalse(kFloat, hn::Le(lowest, limit))) continue;

    probe.Reserve();
    size_t size = probe.size;
    for (size_t v = 0; v < kVectors; ++v) {
      const uint64_t bits = probe.mask[block] >> (v * kLanes);
      const auto allowed = hn::LoadMaskBits(kFloat, reinterpret_cast<const uint8_t*>(&bits));
      const auto rows = hn::Add(hn::Iota(kUint, v * kLanes), hn::Set(kUint, block * kBlockRows));
      size = Append(scores[v], rows, hn::And(hn::Le(scores[v], limit), allowed), size, probe.scores.data(),
                    probe.rows.data());
    }
    probe.size = size;
    if (size >= probe.tighten_at) Tighten(probe);
  }
}

template <Norm kNorm>
BoxKey ScoreBoxes(const float* boxes, size_t count, std::span<const float> query, BoxKey* keys) {
  Floats scores[kVectors];
  Score<kNorm, BoxGaps>(boxes, query, scores);
  const auto none = hn::Set(kUint, kNoBox);
  auto lowest = none;
  for (size_t v = 0; v < kVectors; ++v) {
    const auto places = hn::Iota(kUint, v * kLanes);
    const auto key = hn::Or(hn::AndNot(hn::Set(kUint, kBlockRows - 1), hn::BitCast(kUint, scores[v])), places);
    const auto used = hn::RebindMask(kUint, hn::Lt(hn::BitCast(kInt, places), hn::Set(kInt, count)));
    const auto used_key = hn::IfThenElse(used, key, none);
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

void Place(const double* distances, const double* ranks, size_t count, int64_t* places) {
  const hn::CappedTag<double, 8> doubles;
  const hn::RebindToSigned<decltype(doubles)> longs;
  constexpr size_t kStep = hn::MaxLanes(doubles);
  for (size_t i = 0; i < count; i += 2 * kStep) {
    hn::Vec<decltype(doubles)> own_distances[2];
    hn::Vec<decltype(doubles)> own_ranks[2];
    hn::Vec<decltype(longs)> ahead[2];
    for (size_t v = 0; v < 2; ++v) {
      own_distances[v] = hn::LoadU(doubles, distances + i + v * kStep);
      own_ranks[v] = hn::LoadU(doubles, ranks + i + v * kStep);
      ahead[v] = hn::Zero(longs);
    }
    for (size_t other = 0; other < count; ++other) {
      const auto distance = hn::Set(doubles, distances[other]);
      const auto rank = hn::Set(doubles, ranks[other]);
      for (size_t v = 0; v < 2; ++v) {
        const auto wins_tie = hn::And(hn::Eq(distance, own_distances[v]), hn::Lt(rank, own_ranks[v]));
        const auto is_ahead = hn::Or(hn::Lt(distance, own_distances[v]), wins_tie);
        ahead[v] = hn::Sub(ahead[v], hn::VecFromMask(longs, hn::RebindMask(longs, is_ahead)));
      }
    }
    for (size_t v = 0; v < 2; ++v) hn::StoreU(ahead[v], longs, places + i + v * kStep);
  }
}

template <Norm kNorm>
constexpr Kernels kKernels = {
    .scan = Scan<kNorm>, .finish = Finish, .score_boxes = ScoreBoxes<kNorm>, .next_box = NextBox, .place = Place};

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
