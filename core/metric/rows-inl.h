// Matching one query with rows that are picked from a table: one loop, with a step for each kind of match.
// Highway includes this once for each instruction set.
#if defined(KNN_CORE_METRIC_ROWS_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef KNN_CORE_METRIC_ROWS_INL_H_
#undef KNN_CORE_METRIC_ROWS_INL_H_
#else
#define KNN_CORE_METRIC_ROWS_INL_H_
#endif

#include "core/metric/code_kernels.h"
#include "core/metric/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace knn::HWY_NAMESPACE {

template <Norm kNorm>
struct MatchFloats {
  static HWY_INLINE Ints Step(Ints total, Ints values, Ints query) {
    if constexpr (kNorm == Norm::kDot) return MultiplyFloats::Step(total, values, query);
    const Floats gap = hn::Sub(hn::BitCast(kFloat, values), hn::BitCast(kFloat, query));
    return hn::BitCast(kInt, HWY_NAMESPACE::Step<kNorm>(hn::BitCast(kFloat, total), gap));
  }
};

// Lane i of the result is the sum of the lanes of totals[i]. Folding them together takes a third of the steps of
// summing each.
template <size_t kCount, typename Tag>
HWY_INLINE hn::Vec<Tag> FoldLanes(Tag tag, const Ints* totals) {
#if HWY_TARGET != HWY_SCALAR
  if constexpr (kCount > 1) {
    const auto low = FoldLanes<kCount / 2>(tag, totals);
    const auto high = FoldLanes<kCount / 2>(tag, totals + kCount / 2);
    return hn::Add(hn::ConcatEven(tag, high, low), hn::ConcatOdd(tag, high, low));
  }
#endif
  return hn::BitCast(tag, totals[0]);
}

// Writes the lanes of the query's match with each row. kStride is the table's, or 0 for any.
template <typename Match, size_t kStride>
HWY_INLINE void MatchEach(const RowTable& table, const uint32_t* rows, size_t count, const uint32_t* query,
                          Ints* totals) {
  const auto load = [](const uint32_t* words) HWY_ATTR { return hn::BitCast(kInt, hn::Load(kUint, words)); };
  const size_t stride = kStride == 0 ? table.stride : kStride;
  const uint32_t* const words = table.words;
  // Two rows share each load of the query.
  for (size_t lane = 0; lane < count; lane += 2) {
    const size_t next = std::min(lane + 1, count - 1);
    const uint32_t* const first = words + rows[lane] * stride;
    const uint32_t* const second = words + rows[next] * stride;
    Ints first_total = hn::Zero(kInt);
    Ints second_total = first_total;
    for (size_t i = 0; i < stride; i += kLanes) {
      const Ints asked = load(query + i);
      first_total = Match::Step(first_total, load(first + i), asked);
      second_total = Match::Step(second_total, load(second + i), asked);
    }
    totals[lane] = first_total;
    totals[next] = second_total;
  }
}

// Lane i is the query's match with rows[i], for i below `count`.
template <typename Match, typename Tag>
HWY_INLINE hn::Vec<Tag> MatchRows(Tag tag, const RowTable& table, const uint32_t* rows, size_t count,
                                  const uint32_t* query) {
  constexpr size_t kLine = kCacheLine / sizeof(uint32_t);
  Ints totals[kLanes];
#pragma GCC unroll 16
  for (Ints& total : totals) total = hn::Zero(kInt);
  if (table.stride == kLine) {
    MatchEach<Match, kLine>(table, rows, count, query, totals);
  } else if (table.stride == 2 * kLine) {
    MatchEach<Match, 2 * kLine>(table, rows, count, query, totals);
  } else if (table.stride == 3 * kLine) {
    MatchEach<Match, 3 * kLine>(table, rows, count, query, totals);
  } else {
    MatchEach<Match, 0>(table, rows, count, query, totals);
  }
  return FoldLanes<kLanes>(tag, totals);
}

// The Coded of up to a vector of rows, by field. It is filled well before it is read, as a load of many stores waits
// for them all.
struct CodedFields {
  HWY_INLINE CodedFields(const RowTable& table, const uint32_t* rows, size_t count) {
    for (size_t lane = 0; lane < count; ++lane) {
      const Coded& coded = table.coded[rows[lane]];
      steps[lane] = coded.step;
      biases[lane] = coded.bias;
      radii[lane] = coded.radius;
    }
  }

  HWY_ALIGN_MAX float steps[kLanes] = {};
  HWY_ALIGN_MAX float biases[kLanes] = {};
  HWY_ALIGN_MAX float radii[kLanes] = {};
};

}  // namespace knn::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
