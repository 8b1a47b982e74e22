#include "core/metric/ranked.h"

#include <algorithm>

#include "core/data/wide.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/metric/ranked.cc"
#include <hwy/foreach_target.h>
// Must follow foreach_target.h.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace knn::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// Every entrant passes through each vector of the pool, and leaves as the greater of itself and that vector's last. No
// branch depends on where it belongs.
size_t Merge(std::span<Ranked> pool, std::span<Ranked> entrants) {
  constexpr hn::CappedTag<Ranked, kMergeStep> kWord;
  constexpr hn::Rebind<double, decltype(kWord)> kKey;
  constexpr size_t kLanes = hn::MaxLanes(kWord);
  const auto before = hn::IndicesFromVec(kKey, hn::And(hn::Iota(kWord, kLanes - 1), hn::Set(kWord, kLanes - 1)));
  const Ranked least = std::ranges::min(entrants);
  size_t first = 0;
  for (size_t last = kLanes - 1; last < pool.size(); last += kLanes) first += pool[last] < least ? kLanes : 0;
  for (size_t at = first; at < pool.size(); at += kLanes) {
    auto keys = hn::BitCast(kKey, hn::Load(kWord, &pool[at]));
    for (Ranked& entrant : entrants) {
      const auto key = hn::BitCast(kKey, hn::Set(kWord, entrant));
      const auto turned = hn::Max(hn::TableLookupLanes(keys, before), key);
      keys = hn::Min(keys, hn::IfThenElse(hn::FirstN(kKey, 1), key, turned));
      entrant = hn::GetLane(hn::BitCast(kWord, turned));
    }
    hn::Store(hn::BitCast(kWord, keys), kWord, &pool[at]);
  }
  return first;
}

}  // namespace

MergeKernel ChooseMerge() { return Merge; }

}  // namespace knn::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace knn {

HWY_EXPORT(ChooseMerge);

KNN_WIDE uint32_t PlaceOfLeast(std::span<const float> scores) {
  Ranked least = kLastRanked;
  for (uint32_t i = 0, count = scores.size(); i < count; ++i) least = std::min(least, Rank(scores[i], i));
  return NodeOf(least);
}

MergeKernel BestMergeKernel() { return HWY_DYNAMIC_DISPATCH(ChooseMerge)(); }

}  // namespace knn
#endif
