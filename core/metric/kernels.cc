#include "core/metric/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/metric/kernels.cc"
#include <hwy/foreach_target.h>
// Must follow foreach_target.h.
#include "core/metric/score-inl.h"
#include "core/metric/shortlist-inl.h"

HWY_BEFORE_NAMESPACE();
namespace knn::HWY_NAMESPACE {
namespace {

template <Norm kNorm>
void Scan(const float* blocks, size_t first, size_t last, Probe& probe) {
  const size_t axes = probe.query.size();
  probe.scored_blocks += last - first;
  for (size_t block = first; block < last; ++block) {
    Floats scores[kVectors];
    Score<kNorm, PointGaps>(blocks + block * kBlockRows * axes, probe, scores);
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

// Makes keys of the scores, and returns the lowest.
HWY_INLINE BoundKey StoreKeys(const Floats* scores, uint32_t wanted, BoundKey* keys) {
  const auto none = hn::Set(kUint, kNoBound);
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

template <Norm kNorm>
BoundKey ScoreBoxes(const float* boxes, uint32_t wanted, const Probe& probe, BoundKey* keys) {
  Floats scores[kVectors];
  Score<kNorm, BoxGaps>(boxes, probe, scores);
  return StoreKeys(scores, wanted, keys);
}

template <Norm kNorm, size_t kShells>
BoundKey ScoreShells(const float* shells, uint32_t wanted, const Probe& probe, BoundKey* keys) {
  const size_t axes = probe.query.size();
  const Floats growth = hn::Set(kFloat, probe.growth);
  const Floats far = hn::Set(kFloat, Probe::kFar);
  Floats scores[kVectors];
  for (size_t shell = 0; shell < kShells; ++shell, shells += ShellValues(axes) * kBlockRows) {
    Floats lengths[kVectors];
    Score<kNorm, PointGaps>(shells, probe, lengths);
    for (size_t v = 0; v < kVectors; ++v) {
      const Floats length = kNorm == Norm::kL2 ? hn::Sqrt(lengths[v]) : lengths[v];
      const float* const radii = shells + axes * kBlockRows + v * kLanes;
      // What is subtracted is grown by the error of both lengths. A length that overflowed is at least kFar.
      const Floats inside = hn::NegMulAdd(length, growth, hn::Load(kFloat, radii));
      const Floats outside = hn::NegMulAdd(hn::Load(kFloat, radii + kBlockRows), growth, hn::Min(length, far));
      const Floats gap = hn::Max(hn::Max(inside, outside), hn::Zero(kFloat));
      // Shifted, a length's bits are those of a number too small to prune by, but still in order.
      if (shell == 0) scores[v] = hn::BitCast(kFloat, hn::ShiftRight<8>(hn::BitCast(kUint, length)));
      scores[v] = hn::Max(scores[v], kNorm == Norm::kL2 ? hn::Mul(gap, gap) : gap);
    }
  }
  return StoreKeys(scores, wanted, keys);
}

BoundKey NextBound(const BoundKey* keys, BoundKey after) {
  // Keys up to `after` wrap around to the top of the range.
  const auto floor = hn::Set(kUint, after + 1);
  auto lowest = hn::Set(kUint, kNoBound - (after + 1));
  for (size_t v = 0; v < kVectors; ++v) lowest = hn::Min(lowest, hn::Sub(hn::Load(kUint, keys + v * kLanes), floor));
  return hn::GetLane(hn::MinOfLanes(kUint, lowest)) + after + 1;
}

// NOLINTBEGIN(google-readability-casting): it takes the functions' addresses for casts.
template <Norm kNorm>
constexpr Kernels kKernels = {.scan = &Scan<kNorm>,
                              .finish = Finish,
                              .score_boxes = IsCount(kNorm) ? nullptr : &ScoreBoxes<kNorm>,
                              .score_shells = &ScoreShells<kNorm, 1>,
                              .score_shell_pairs = &ScoreShells<kNorm, 2>,
                              .next_bound = NextBound,
                              .place = Place};
// NOLINTEND(google-readability-casting)

}  // namespace

const Kernels* Choose(Norm norm) {
  if (norm == Norm::kL2) return &kKernels<Norm::kL2>;
  if (norm == Norm::kHamming) return &kKernels<Norm::kHamming>;
  if (norm == Norm::kJaccard) return &kKernels<Norm::kJaccard>;
  if (norm == Norm::kLp) return &kKernels<Norm::kLp>;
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
