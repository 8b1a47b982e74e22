#include "core/metric/signatures.h"

#include <algorithm>
#include <bit>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/metric/signatures.cc"
#include <hwy/foreach_target.h>
// Must follow foreach_target.h.
#include "core/metric/rows-inl.h"

HWY_BEFORE_NAMESPACE();
namespace knn::HWY_NAMESPACE {
namespace {

struct MatchBits {
  static HWY_INLINE Ints Step(Ints total, Ints bits, Ints query) {
    return hn::Add(total, hn::BitCast(kInt, hn::PopulationCount(hn::BitCast(kUint, hn::And(bits, query)))));
  }
};

}  // namespace

size_t PassRows(const Signature* signatures, const Signature& query, float least, std::span<const uint32_t> rows,
                Overlap* out) {
  constexpr size_t kAhead = 32;
  const RowTable table{.words = signatures->words.data(), .stride = Signature::kWords, .coded = nullptr};
  const auto prefetch = [&](size_t i) { knn::Prefetch(std::span(signatures + rows[i], 1)); };
  for (size_t i = 0; i < std::min(kAhead, rows.size()); ++i) prefetch(i);
  Signature asked = query;
  asked.words.back() = 0;
  // Members that share their bit with an earlier one may be in any row.
  uint32_t hidden = query.size();
  for (const uint32_t word : asked.words) hidden -= std::popcount(word);

  size_t passed = 0;
  for (size_t first = 0; first < rows.size(); first += kLanes) {
    const size_t count = std::min(kLanes, rows.size() - first);
    HWY_ALIGN_MAX int32_t sizes[kLanes] = {};
    for (size_t lane = 0; lane < count; ++lane) {
      prefetch(std::min(first + lane + kAhead, rows.size() - 1));
      sizes[lane] = static_cast<int32_t>(signatures[rows[first + lane]].size());
    }
    const Ints bits = MatchRows<MatchBits>(kInt, table, &rows[first], count, asked.words.data());
    const Floats common = hn::ConvertTo(kFloat, hn::Add(bits, hn::Set(kInt, hidden)));
    const Floats both = hn::ConvertTo(kFloat, hn::Add(hn::Load(kInt, sizes), hn::Set(kInt, query.size())));
    const Floats share = hn::IfThenElse(hn::Eq(both, hn::Zero(kFloat)), hn::Set(kFloat, 1), hn::Div(common, both));
    HWY_ALIGN_MAX float shares[kLanes];
    hn::Store(share, kFloat, shares);
    uint64_t lanes = 0;
    hn::StoreMaskBits(kFloat, hn::Ge(share, hn::Set(kFloat, least)), reinterpret_cast<uint8_t*>(&lanes));
    for (lanes &= (1U << count) - 1; lanes != 0; lanes &= lanes - 1) {
      const int lane = std::countr_zero(lanes);
      out[passed++] = {.share = shares[lane], .row = rows[first + lane]};
    }
  }
  return passed;
}

}  // namespace knn::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace knn {

HWY_EXPORT(PassRows);

size_t PassSignatures(const Signature* signatures, const Signature& query, float least, std::span<const uint32_t> rows,
                      Overlap* out) {
  return HWY_DYNAMIC_DISPATCH(PassRows)(signatures, query, least, rows, out);
}

}  // namespace knn
#endif
