// Scoring a block against a query: one loop, with a step for each norm.
// Highway includes this once for each instruction set.
#if defined(KNN_CORE_METRIC_SCORE_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef KNN_CORE_METRIC_SCORE_INL_H_
#undef KNN_CORE_METRIC_SCORE_INL_H_
#else
#define KNN_CORE_METRIC_SCORE_INL_H_
#endif

#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

#include <algorithm>
#include <limits>

#include "core/metric/kernels.h"

HWY_BEFORE_NAMESPACE();
namespace knn::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using FloatTag = hn::CappedTag<float, 16>;
using Floats = hn::Vec<FloatTag>;
inline constexpr FloatTag kFloat;
inline constexpr hn::RebindToUnsigned<FloatTag> kUint;
inline constexpr hn::RebindToSigned<FloatTag> kInt;
using Ints = hn::Vec<decltype(kInt)>;
inline constexpr size_t kLanes = hn::MaxLanes(kFloat);
inline constexpr size_t kVectors = kBlockRows / kLanes;
inline constexpr float kInfinity = std::numeric_limits<float>::infinity();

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

// Even and odd axes add up apart, so that fewer steps wait on each other.
template <Norm kNorm, typename Gaps>
HWY_INLINE void AddAxes(const float* block, std::span<const float> query, Floats* scores) {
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

// `base` is above 0, up to 1.
HWY_INLINE Floats Power(Floats base, uint32_t whole, float fraction) {
  Floats power = hn::Set(kFloat, 1);
  if (fraction > 0) power = hn::Exp(kFloat, hn::Mul(hn::Log(kFloat, base), hn::Set(kFloat, fraction)));
  for (; whole > 1; whole /= 2, base = hn::Mul(base, base)) {
    if (whole % 2 != 0) power = hn::Mul(power, base);
  }
  return hn::Mul(power, base);
}

// Turns the largest gaps into Lp lengths, taking powers of shares of them as the reference does.
template <typename Gaps>
HWY_INLINE void RaiseToLp(const float* block, const Probe& probe, Floats* scores) {
  // A higher p changes no length by as much as the frame allows for.
  const double p = std::min(probe.ruler.p, 0x1p20);
  const auto whole = static_cast<uint32_t>(p);
  const Floats one = hn::Set(kFloat, 1);
  const Floats tiny = hn::Set(kFloat, 0x1p-100F);
  for (size_t v = 0; v < kVectors; ++v) {
    const Floats per_largest = hn::Div(one, hn::Max(scores[v], tiny));
    Floats sum = hn::Zero(kFloat);
    for (size_t axis = 0; axis < probe.query.size(); ++axis) {
      const Floats gap = Gaps::Gap(block + axis * Gaps::kStride + v * kLanes, hn::Set(kFloat, probe.query[axis]));
      sum = hn::Add(sum, Power(hn::Min(hn::Max(hn::Mul(hn::Abs(gap), per_largest), tiny), one), whole, p - whole));
    }
    scores[v] = hn::Mul(scores[v], hn::Exp(kFloat, hn::Div(hn::Log(kFloat, hn::Max(sum, one)), hn::Set(kFloat, p))));
  }
}

// The copy's values are then the bits of words, as Ruler describes.
template <Norm kNorm>
HWY_INLINE void CountAxes(const float* block, const Probe& probe, Floats* scores) {
  using Words = hn::Vec<decltype(kUint)>;
  const auto stored = [&](size_t axis, size_t v) HWY_ATTR {
    return hn::BitCast(kUint, hn::Load(kFloat, block + axis * kBlockRows + v * kLanes));
  };
  const auto asked = [&](size_t axis) HWY_ATTR { return hn::Set(kUint, std::bit_cast<uint32_t>(probe.query[axis])); };
  Words differing[kVectors];
  Words either[kVectors];
#pragma GCC unroll 32
  for (size_t v = 0; v < kVectors; ++v) differing[v] = either[v] = hn::Zero(kUint);
  const size_t planes = kNorm == Norm::kJaccard ? 1 : probe.ruler.planes;
  for (size_t axis = 0; axis < probe.query.size(); axis += planes) {
    Words differences[kVectors];
    for (size_t v = 0; v < kVectors; ++v) differences[v] = hn::Xor(stored(axis, v), asked(axis));
    for (size_t plane = axis + 1; plane < axis + planes; ++plane) {
      for (size_t v = 0; v < kVectors; ++v)
        differences[v] = hn::Or(differences[v], hn::Xor(stored(plane, v), asked(plane)));
    }
    for (size_t v = 0; v < kVectors; ++v) {
      differing[v] = hn::Add(differing[v], hn::PopulationCount(differences[v]));
      if (kNorm == Norm::kJaccard)
        either[v] = hn::Add(either[v], hn::PopulationCount(hn::Or(differences[v], asked(axis))));
    }
  }
  for (size_t v = 0; v < kVectors; ++v) {
    scores[v] = hn::ConvertTo(kFloat, hn::BitCast(kInt, differing[v]));
    const Floats total = hn::Max(hn::ConvertTo(kFloat, hn::BitCast(kInt, either[v])), hn::Set(kFloat, 1));
    if (kNorm == Norm::kJaccard) scores[v] = hn::Div(scores[v], total);
  }
}

// The scores of a block of points or, under a norm, of boxes.
template <Norm kNorm, typename Gaps>
HWY_INLINE void Score(const float* block, const Probe& probe, Floats* scores) {
  if constexpr (IsCount(kNorm)) {
    CountAxes<kNorm>(block, probe, scores);
  } else {
    AddAxes<kNorm == Norm::kLp ? Norm::kMax : kNorm, Gaps>(block, probe.query, scores);
    if constexpr (kNorm == Norm::kLp) RaiseToLp<Gaps>(block, probe, scores);
  }
}

// Vector v's share of a set of a block's rows.
HWY_INLINE hn::Mask<FloatTag> LanesOf(uint32_t rows, size_t v) {
  const uint64_t bits = rows >> (v * kLanes);
  return hn::LoadMaskBits(kFloat, reinterpret_cast<const uint8_t*>(&bits));
}

}  // namespace knn::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
