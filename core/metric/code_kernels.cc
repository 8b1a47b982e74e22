#include "core/metric/code_kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/metric/code_kernels.cc"
#include <hwy/foreach_target.h>
// Must follow foreach_target.h.
#include "core/metric/rows-inl.h"

HWY_BEFORE_NAMESPACE();
namespace knn::HWY_NAMESPACE {
namespace {

// The Coded of a vector of rows.
struct CodedLanes {
  Floats step;
  Floats bias;
  Floats radius;
};

HWY_INLINE Floats ScoreOf(Ints match, Floats steps, float query_step, Floats bias) {
  return hn::MulAdd(hn::Mul(hn::ConvertTo(kFloat, match), steps), hn::Set(kFloat, query_step), bias);
}

// Turns matches into scores as Coded says, and appends the hits among the wanted lanes.
template <Norm kNorm, typename RowOf>
HWY_INLINE void AppendHits(Ints match, const CodedLanes& rows, uint32_t wanted, RowOf row_of, CodeProbe& probe) {
  const Floats radius = hn::Set(kFloat, probe.coded.radius);
  const Floats bias = kNorm == Norm::kDot ? hn::Zero(kFloat) : hn::Add(rows.bias, hn::Set(kFloat, probe.coded.bias));
  const Floats score = ScoreOf(match, rows.step, probe.coded.step, bias);
  const Floats error = kNorm == Norm::kDot ? hn::MulAdd(radius, rows.bias, rows.radius) : hn::Add(radius, rows.radius);
  const Floats reach = hn::Add(error, hn::Set(kFloat, probe.limit));
  uint64_t beyond = 0;
  hn::StoreMaskBits(kFloat, hn::Gt(score, kNorm == Norm::kL2 ? hn::Mul(reach, reach) : reach),
                    reinterpret_cast<uint8_t*>(&beyond));
  uint32_t hits = wanted & ~beyond & ((1U << kLanes) - 1);
  if (hits == 0) [[likely]] {
    return;
  }
  HWY_ALIGN_MAX float scores[kLanes];
  HWY_ALIGN_MAX float errors[kLanes];
  hn::Store(score, kFloat, scores);
  hn::Store(error, kFloat, errors);
  for (; hits != 0; hits &= hits - 1) {
    const int lane = std::countr_zero(hits);
    probe.hits.push_back({row_of(lane), scores[lane], errors[lane]});
  }
}

template <Norm kNorm, size_t kQueries>
HWY_NOINLINE void ScanTile(const uint32_t* words, size_t quads, CodeBlock block, CodeProbe* const* probes) {
  std::array<const uint32_t*, kQueries> queries;
  for (size_t q = 0; q < kQueries; ++q) queries[q] = probes[q]->quads;
  for (size_t first = 0; first < kBlockRows; first += kTileVectors * kLanes) {
    Ints totals[kQueries][kTileVectors];
#pragma GCC unroll 8
    for (size_t q = 0; q < kQueries; ++q) {
      for (Ints& total : totals[q]) total = hn::Set(kInt, probes[q]->first_match);
    }
    MatchTile<MatchCodes<kNorm>>(words + first, queries, quads, totals);
    // A copy in memory, as appending a hit may call out and lose the registers.
    HWY_ALIGN_MAX int32_t matches[kTileVectors][kQueries][kLanes];
#pragma GCC unroll 8
    for (size_t q = 0; q < kQueries; ++q) {
      for (size_t v = 0; v < kTileVectors; ++v) hn::Store(MatchCodes<kNorm>::Finish(totals[q][v]), kInt, matches[v][q]);
    }
    for (size_t v = 0; v < kTileVectors; ++v) {
      const uint32_t lane = first + v * kLanes;
      const auto field = [&](size_t i) HWY_ATTR {
        return hn::BitCast(kFloat, hn::Load(kUint, words + (quads + i) * kBlockRows + lane));
      };
      const auto row_of = [&](uint32_t i) { return block.first_row + lane + i; };
      for (size_t q = 0; q < kQueries; ++q) {
        AppendHits<kNorm>(hn::Load(kInt, matches[v][q]), {field(0), field(1), field(2)}, block.wanted >> lane, row_of,
                          *probes[q]);
      }
    }
  }
}

template <Norm kNorm>
void ScanCodes(const uint32_t* words, size_t quads, std::span<const CodeBlock> blocks, std::span<CodeProbe> probes) {
  std::array<CodeProbe*, kMostCodeProbes> wanting;
  uint32_t rest = 0;
  for (const CodeProbe& probe : probes) rest |= probe.blocks;
  for (; rest != 0; rest &= rest - 1) {
    const int i = std::countr_zero(rest);
    if (blocks[i].wanted == 0) continue;
    size_t count = 0;
    for (CodeProbe& probe : probes) {
      wanting[count] = &probe;
      count += probe.blocks >> i & 1;
    }
    ForEachTile(count, [&](size_t first, auto size) HWY_ATTR {
      ScanTile<kNorm, decltype(size)::value>(words + i * CodeBlockWords(quads), quads, blocks[i], &wanting[first]);
    });
  }
}

template <Norm kNorm>
void Rescan(const RowTable& table, std::span<const uint32_t> rows, CodeProbe& probe) {
  for (size_t first = 0; first < rows.size(); first += kLanes) {
    const size_t count = std::min(kLanes, rows.size() - first);
    const uint32_t* const some = &rows[first];
    const CodedFields fields(table, some, count);
    const Ints match = MatchRows<MatchCodes<kNorm>>(kInt, table, some, count, probe.quads);
    AppendHits<kNorm>(
        hn::Add(match, hn::Set(kInt, probe.first_match)),
        {hn::Load(kFloat, fields.steps), hn::Load(kFloat, fields.biases), hn::Load(kFloat, fields.radii)},
        (1U << count) - 1, [&](uint32_t lane) { return some[lane]; }, probe);
  }
}

template <Norm kNorm, bool kApart>
void ScoreRows(const RowTable& table, std::span<const uint32_t> rows, const Sight& sight, float* scores) {
  for (size_t first = 0; first < rows.size(); first += kLanes) {
    const size_t count = std::min(kLanes, rows.size() - first);
    const CodedFields fields(table, &rows[first], count);
    const Ints match = MatchRows<MatchCodes<kNorm>>(kInt, table, &rows[first], count, sight.words);
    Floats bias = hn::Load(kFloat, fields.biases);
    if (kNorm == Norm::kDot) bias = kApart ? hn::Mul(bias, bias) : hn::Zero(kFloat);
    hn::StoreU(ScoreOf(hn::Add(match, hn::Set(kInt, sight.first_match)), hn::Load(kFloat, fields.steps),
                       sight.coded.step, hn::Add(bias, hn::Set(kFloat, sight.coded.bias))),
               kFloat, scores + first);
  }
}

template <Norm kNorm>
void ScoreFloats(const RowTable& table, std::span<const uint32_t> rows, const Sight& sight, float* scores) {
  for (size_t first = 0; first < rows.size(); first += kLanes) {
    const Floats total =
        MatchRows<MatchFloats<kNorm>>(kFloat, table, &rows[first], std::min(kLanes, rows.size() - first), sight.words);
    hn::StoreU(kNorm == Norm::kDot ? hn::Neg(total) : total, kFloat, scores + first);
  }
}

template <Norm kNorm>
Rounding Quantize(std::span<const float> values, const Grid& grid, uint32_t* quads) {
  constexpr Norm kTotal = kNorm == Norm::kDot ? Norm::kL2 : kNorm;
  constexpr hn::Rebind<uint8_t, FloatTag> kCodes;
  Ints sum = hn::Zero(kInt);
  Ints squares = sum;
  Floats error = hn::Zero(kFloat);
  Floats excess = error;
  for (size_t i = 0; i < values.size(); i += kLanes) {
    const Floats low = grid.lows == nullptr ? hn::Zero(kFloat) : hn::Load(kFloat, grid.lows + i);
    const Floats steps = hn::Mul(hn::Sub(hn::Load(kFloat, &values[i]), low), hn::Set(kFloat, grid.per_step));
    const Floats inside = hn::Min(hn::Max(steps, hn::Set(kFloat, grid.lowest)), hn::Set(kFloat, grid.highest));
    const Ints code = hn::NearestInt(inside);
    sum = hn::Add(sum, code);
    if (kTotal == Norm::kL2) squares = hn::Add(squares, hn::Mul(code, code));
    error = Step<kTotal>(error, hn::Sub(inside, hn::ConvertTo(kFloat, code)));
    excess = Step<kTotal>(excess, hn::Sub(steps, inside));
    const Ints byte = hn::And(hn::Add(code, hn::Set(kInt, grid.zero)), hn::Set(kInt, 0xFF));
    hn::StoreU(hn::DemoteTo(kCodes, byte), kCodes, reinterpret_cast<uint8_t*>(quads) + i);
  }
  const auto total = [](Floats lanes) HWY_ATTR {
    return hn::GetLane(kTotal == Norm::kMax ? hn::MaxOfLanes(kFloat, lanes) : hn::SumOfLanes(kFloat, lanes));
  };
  return {.sum = hn::GetLane(hn::SumOfLanes(kInt, sum)),
          .squares = hn::GetLane(hn::SumOfLanes(kInt, squares)),
          .error = total(error),
          .excess = total(excess)};
}

Rounding ToQuery(std::span<const uint32_t> row, uint32_t* quads) {
  const auto bytes = [](uint32_t quad) HWY_ATTR { return hn::Set(kUint, quad); };
  Ints sum = hn::Zero(kInt);
  Ints squares = sum;
  for (size_t i = 0; i < row.size(); i += kLanes) {
    auto codes = hn::Load(kUint, &row[i]);
    if (kQueryRange < 127) {
      // Halves go toward zero, which is 128 in a row.
      const auto is_negative = hn::ShiftRight<7>(hn::AndNot(codes, bytes(0x80808080)));
      codes = hn::Add(hn::And(hn::ShiftRight<1>(hn::Add(codes, is_negative)), bytes(0x7F7F7F7F)), bytes(0x40404040));
    }
    const Ints query = hn::BitCast(kInt, hn::Xor(codes, bytes(0x80808080)));
    hn::Store(hn::BitCast(kUint, query), kUint, quads + i);
    sum = AddProducts(sum, hn::Set(kInt, 0x01010101), query);
    squares = AddProducts(squares, hn::BitCast(kInt, codes), query);
  }
  return {.sum = hn::GetLane(hn::SumOfLanes(kInt, sum)),
          .squares = hn::GetLane(hn::SumOfLanes(kInt, hn::Sub(squares, hn::ShiftLeft<7>(sum)))),
          .error = 0,
          .excess = 0};
}

float Largest(std::span<const float> values) {
  Floats largest = hn::Zero(kFloat);
  for (size_t i = 0; i < values.size(); i += kLanes) largest = Step<Norm::kMax>(largest, hn::Load(kFloat, &values[i]));
  return hn::GetLane(hn::MaxOfLanes(kFloat, largest));
}

template <size_t kQueries>
HWY_NOINLINE void MultiplyTile(const float* rows, size_t axes, const float* vectors, size_t stride, float* products,
                               size_t width) {
  for (size_t axis = 0; axis < axes; axis += kProductRun) {
    std::array<const float*, kQueries> queries;
    Ints totals[kQueries][kTileVectors];
#pragma GCC unroll 8
    for (size_t q = 0; q < kQueries; ++q) {
      queries[q] = vectors + q * stride + axis;
      for (Ints& total : totals[q]) total = hn::Zero(kInt);
    }
    MatchTile<MultiplyFloats>(rows + axis * kBlockRows, queries, std::min(kProductRun, axes - axis), totals);
#pragma GCC unroll 8
    for (size_t q = 0; q < kQueries; ++q) {
      for (size_t v = 0; v < kTileVectors; ++v) {
        float* const out = products + q * width + v * kLanes;
        hn::Store(hn::Add(hn::BitCast(kFloat, totals[q][v]), axis == 0 ? hn::Zero(kFloat) : hn::Load(kFloat, out)),
                  kFloat, out);
      }
    }
  }
}

void Multiply(const float* blocks, size_t block_count, size_t axes, const float* vectors, size_t stride, size_t count,
              float* products) {
  const size_t width = block_count * kBlockRows;
  for (size_t row = 0; row < width; row += kTileVectors * kLanes) {
    const float* const rows = blocks + row / kBlockRows * kBlockRows * axes + row % kBlockRows;
    ForEachTile(count, [&](size_t first, auto size) HWY_ATTR {
      MultiplyTile<decltype(size)::value>(rows, axes, vectors + first * stride, stride, products + first * width + row,
                                          width);
    });
  }
}

// NOLINTBEGIN(google-readability-casting): it takes the functions' addresses for casts.
template <Norm kNorm>
constexpr CodeKernels kCodeKernels = {
    .scan = &ScanCodes<kNorm>,
    .rescan = kNorm == Norm::kMax ? nullptr : &Rescan<kNorm>,
    .score = kNorm == Norm::kMax ? nullptr : &ScoreRows<kNorm, false>,
    .score_floats = kNorm == Norm::kMax ? nullptr : &ScoreFloats<kNorm>,
    .score_apart = kNorm == Norm::kMax ? nullptr : &ScoreRows<kNorm, kNorm == Norm::kDot>,
    .quantize = &Quantize<kNorm>,
    .to_query = ToQuery,
    .largest = Largest,
    .multiply = Multiply,
    .query_range = kQueryRange};
// NOLINTEND(google-readability-casting)

}  // namespace

const CodeKernels* ChooseForCodes(Norm norm) {
  if (norm == Norm::kL2) return &kCodeKernels<Norm::kL2>;
  if (norm == Norm::kDot) return &kCodeKernels<Norm::kDot>;
  return norm == Norm::kL1 ? &kCodeKernels<Norm::kL1> : &kCodeKernels<Norm::kMax>;
}

}  // namespace knn::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace knn {

HWY_EXPORT(ChooseForCodes);

const CodeKernels& CodeKernelsFor(Norm norm) { return *HWY_DYNAMIC_DISPATCH(ChooseForCodes)(norm); }

}  // namespace knn
#endif
