#include "core/metric/long_rows.h"

#include <algorithm>
#include <array>

#include "core/data/buffer.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/metric/long_rows.cc"
#include <hwy/foreach_target.h>
// Must follow foreach_target.h.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace knn::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::CappedTag<double, 8> kDouble;
using Doubles = hn::Vec<decltype(kDouble)>;
constexpr size_t kRows = hn::MaxLanes(kDouble);

HWY_INLINE Doubles Load(const double* values) { return hn::LoadU(kDouble, values); }
HWY_INLINE Doubles Load(const float* values) {
  return hn::PromoteTo(kDouble, hn::LoadU(hn::Rebind<float, decltype(kDouble)>(), values));
}

template <Norm kNorm>
HWY_INLINE Doubles Term(Doubles value, Doubles query, Doubles scale) {
  if constexpr (kNorm == Norm::kDot) return hn::Neg(hn::Mul(value, query));
  const Doubles gap = hn::Mul(hn::Sub(value, query), scale);
  return kNorm == Norm::kL2 ? hn::Mul(gap, gap) : hn::Abs(gap);
}

HWY_INLINE void Transpose([[maybe_unused]] Doubles (&square)[kRows]) {
#if HWY_TARGET != HWY_SCALAR
#pragma GCC unroll 3
  for (size_t round = 1; round < kRows; round *= 2) {
    Doubles next[kRows];
#pragma GCC unroll 4
    for (size_t i = 0; i < kRows / 2; ++i) {
      next[i] = hn::ConcatEven(kDouble, square[2 * i + 1], square[2 * i]);
      next[kRows / 2 + i] = hn::ConcatOdd(kDouble, square[2 * i + 1], square[2 * i]);
    }
#pragma GCC unroll 8
    for (size_t i = 0; i < kRows; ++i) square[i] = next[i];
  }
#endif
}

template <Norm kNorm, typename T>
void Totals(std::span<const double> query, size_t axes, const double* scales, const T* table,
            std::span<const uint32_t> rows, double* totals) {
  constexpr size_t kAhead = kBytesAhead / sizeof(T);
  const auto start = [&](size_t i) { return table + rows[std::min(i, rows.size() - 1)] * query.size(); };
  for (size_t first = 0; first < rows.size(); first += kRows) {
    std::array<const T*, kRows> points;
    for (size_t i = 0; i < kRows; ++i) points[i] = start(first + i);
    std::array<const T*, kRows> next;
    for (size_t i = 0; i < kRows; ++i) next[i] = start(first + kRows + i);
    Doubles sums = hn::Zero(kDouble);
    for (size_t step = 0; step < axes; step += kLongRowStep) {
      for (size_t i = 0; i < kRows; ++i) {
        __builtin_prefetch(step + kAhead < axes ? points[i] + step + kAhead : next[i] + (step + kAhead - axes));
      }
      for (size_t axis = step; axis < step + kLongRowStep; axis += kRows) {
        Doubles terms[kRows];
#pragma GCC unroll 8
        for (size_t i = 0; i < kRows; ++i)
          terms[i] = Term<kNorm>(Load(points[i] + axis), Load(&query[axis]), Load(scales + axis));
        Transpose(terms);
#pragma GCC unroll 8
        for (const Doubles term : terms) sums = hn::Add(sums, term);
      }
    }
    HWY_ALIGN_MAX double lanes[kRows];
    hn::Store(sums, kDouble, lanes);
    std::copy_n(lanes, std::min(kRows, rows.size() - first), totals + first);
  }
}

template <typename T>
void TotalsUnder(Norm norm, std::span<const double> query, size_t axes, const double* scales, const T* table,
                 std::span<const uint32_t> rows, double* totals) {
  if (norm == Norm::kL2) return Totals<Norm::kL2>(query, axes, scales, table, rows, totals);
  if (norm == Norm::kL1) return Totals<Norm::kL1>(query, axes, scales, table, rows, totals);
  Totals<Norm::kDot>(query, axes, scales, table, rows, totals);
}

}  // namespace

auto* TotalsOfFloats() { return &TotalsUnder<float>; }
auto* TotalsOfDoubles() { return &TotalsUnder<double>; }

}  // namespace knn::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace knn {

HWY_EXPORT(TotalsOfFloats);
HWY_EXPORT(TotalsOfDoubles);

void LongRowTotals(Norm norm, std::span<const double> query, size_t axes, const double* scales, const float* table,
                   std::span<const uint32_t> rows, double* totals) {
  HWY_DYNAMIC_DISPATCH(TotalsOfFloats)()(norm, query, axes, scales, table, rows, totals);
}

void LongRowTotals(Norm norm, std::span<const double> query, size_t axes, const double* scales, const double* table,
                   std::span<const uint32_t> rows, double* totals) {
  HWY_DYNAMIC_DISPATCH(TotalsOfDoubles)()(norm, query, axes, scales, table, rows, totals);
}

}  // namespace knn
#endif
