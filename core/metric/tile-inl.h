// Matching several queries with a block at once, in registers: one loop, with a step for each kind of match.
// Highway includes this once for each instruction set.
#if defined(KNN_CORE_METRIC_TILE_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef KNN_CORE_METRIC_TILE_INL_H_
#undef KNN_CORE_METRIC_TILE_INL_H_
#else
#define KNN_CORE_METRIC_TILE_INL_H_
#endif

#include <array>
#include <type_traits>

#include "core/metric/score-inl.h"

HWY_BEFORE_NAMESPACE();
namespace knn::HWY_NAMESPACE {

// Each lane of these holds four bytes.
#if HWY_TARGET == HWY_SCALAR

template <typename Combine>
Ints ByBytes(Ints a, Ints b, Combine combine) {
  auto bytes = std::bit_cast<std::array<uint8_t, 4>>(a.raw);
  std::ranges::transform(bytes, std::bit_cast<std::array<uint8_t, 4>>(b.raw), bytes.begin(), combine);
  return hn::Set(kInt, std::bit_cast<int32_t>(bytes));
}
inline Ints MinBytes(Ints a, Ints b) { return ByBytes(a, b, std::ranges::min); }
inline Ints MaxBytes(Ints a, Ints b) { return ByBytes(a, b, std::ranges::max); }

#else

inline constexpr hn::Repartition<uint8_t, FloatTag> kByte;
HWY_INLINE Ints MinBytes(Ints a, Ints b) {
  return hn::BitCast(kInt, hn::Min(hn::BitCast(kByte, a), hn::BitCast(kByte, b)));
}
HWY_INLINE Ints MaxBytes(Ints a, Ints b) {
  return hn::BitCast(kInt, hn::Max(hn::BitCast(kByte, a), hn::BitCast(kByte, b)));
}

#endif

// Without VNNI, two products are added in 16 bits.
inline constexpr int kQueryRange = HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3_DL ? 127 : 63;

// Adds to each lane the products of its unsigned bytes in `codes` and its signed ones in `query`. Highway has no such
// operation, and does not let the compiler use VNNI.
HWY_INLINE Ints AddProducts(Ints total, Ints codes, Ints query) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3_DL
  asm("vpdpbusd %2, %1, %0" : "+v"(total.raw) : "v"(codes.raw), "v"(query.raw));
  return total;
#elif HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
  return hn::Add(total, Ints{_mm512_madd_epi16(_mm512_maddubs_epi16(codes.raw, query.raw), _mm512_set1_epi16(1))});
#elif HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
  return hn::Add(total, Ints{_mm256_madd_epi16(_mm256_maddubs_epi16(codes.raw, query.raw), _mm256_set1_epi16(1))});
#elif HWY_TARGET == HWY_SCALAR
  int32_t sum = 0;
  for (int shift = 0; shift < 32; shift += 8)
    sum += (codes.raw >> shift & 0xFF) * static_cast<int8_t>(query.raw >> shift);
  return hn::Add(total, hn::Set(kInt, sum));
#else
  constexpr hn::Repartition<int16_t, FloatTag> kShort;
  const auto low_bytes = [&](Ints lanes)
                             HWY_ATTR { return hn::And(hn::BitCast(kShort, lanes), hn::Set(kShort, 0xFF)); };
  const auto pairs = hn::BitCast(kShort, query);
  const Ints sums = hn::BitCast(kInt, hn::Add(hn::Mul(low_bytes(codes), hn::ShiftRight<8>(hn::ShiftLeft<8>(pairs))),
                                              hn::Mul(low_bytes(hn::ShiftRight<8>(codes)), hn::ShiftRight<8>(pairs))));
  return hn::Add(total, hn::Add(hn::ShiftRight<16>(hn::ShiftLeft<16>(sums)), hn::ShiftRight<16>(sums)));
#endif
}

template <Norm kNorm>
struct MatchCodes {
  static HWY_INLINE Ints Step(Ints total, Ints codes, Ints query) {
    if constexpr (kNorm == Norm::kL1) return AddProducts(total, MinBytes(codes, query), hn::Set(kInt, 0x01010101));
    if constexpr (kNorm == Norm::kMax) return MaxBytes(total, hn::Sub(MaxBytes(codes, query), MinBytes(codes, query)));
    return AddProducts(total, codes, query);
  }

  static HWY_INLINE Ints Finish(Ints total) {
    if constexpr (kNorm != Norm::kMax) return total;
    total = MaxBytes(total, hn::ShiftRight<16>(total));
    return hn::And(MaxBytes(total, hn::ShiftRight<8>(total)), hn::Set(kInt, 0xFF));
  }
};

struct MultiplyFloats {
  static HWY_INLINE Ints Step(Ints total, Ints values, Ints query) {
    return hn::BitCast(kInt,
                       hn::MulAdd(hn::BitCast(kFloat, values), hn::BitCast(kFloat, query), hn::BitCast(kFloat, total)));
  }
};

// A tile is this many vectors of a block's rows, by as many queries as leave registers for the steps.
inline constexpr size_t kTileVectors = 2;
inline constexpr size_t kTileQueries = kLanes == 16 ? 8 : 4;

// Steps through `count` words of each query, and of the rows that start at `rows`.
template <typename Match, size_t kQueries, typename Word>
HWY_INLINE void MatchTile(const Word* rows, const std::array<const Word*, kQueries>& queries, size_t count,
                          Ints (&totals)[kQueries][kTileVectors]) {
  constexpr hn::Rebind<Word, FloatTag> kWord;
  for (size_t i = 0; i < count; ++i, rows += kBlockRows) {
    Ints stored[kTileVectors];
    for (size_t v = 0; v < kTileVectors; ++v) stored[v] = hn::BitCast(kInt, hn::Load(kWord, rows + v * kLanes));
#pragma GCC unroll 8
    for (size_t q = 0; q < kQueries; ++q) {
      const Ints query = hn::BitCast(kInt, hn::Set(kWord, queries[q][i]));
      for (size_t v = 0; v < kTileVectors; ++v) totals[q][v] = Match::Step(totals[q][v], stored[v], query);
    }
  }
}

// Calls `visit(first, size)` for tiles that cover `count` queries, with the size as a type.
template <typename Visit>
HWY_INLINE void ForEachTile(size_t count, Visit visit) {
  size_t first = 0;
  for (; first + kTileQueries <= count; first += kTileQueries)
    visit(first, std::integral_constant<size_t, kTileQueries>());
  for (; first + 3 <= count; first += 3) visit(first, std::integral_constant<size_t, 3>());
  for (; first < count; ++first) visit(first, std::integral_constant<size_t, 1>());
}

}  // namespace knn::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
