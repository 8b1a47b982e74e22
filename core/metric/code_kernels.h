// The SIMD loops over rows that are coded in a byte for each axis, and the matrix product that projects rows.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "core/metric/norm.h"
#include "core/metric/probe.h"

namespace knn {

// Rows of floats or codes are filled up with zeros to a whole number of cache lines of codes.
inline size_t PaddedAxes(size_t axes) { return (axes + kCacheLine - 1) / kCacheLine * kCacheLine; }

// The codes of four axes are a quad. The kernels reduce those of a row and a query to one integer, their match: the
// product under kL2 and kDot, the sum of the smaller ones under kL1, and the largest gap under kMax. With both sides'
// Coded, that gives a score, which is a length but squared under kL2:
//   row.step * query.step * match + row.bias + query.bias
// and the most that its length is off by, row.radius + query.radius. Under kDot the biases are left out of the score,
// and the query's radius is multiplied by the row's bias.
struct Coded {
  float step = 0;
  float bias = 0;
  float radius = 0;
};

// A block of codes holds each quad of its 32 rows, then their steps, their biases and their radii.
inline size_t QuadCount(size_t axes) { return (axes + 3) / 4; }
inline size_t CodeBlockWords(size_t quads) { return (quads + 3) * kBlockRows; }

struct CodeHit {
  uint32_t row;
  float score;
  float error;
};

// One query's pass over coded rows.
struct CodeProbe {
  const uint32_t* quads = nullptr;
  int32_t first_match = 0;  // What each match starts from.
  Coded coded;
  float limit = 0;      // A row is a hit unless its length is beyond this by more than its error. NaN is not beyond.
  uint32_t blocks = 0;  // A bit for each block of the next scan that it wants.
  std::vector<CodeHit> hits;
};

inline constexpr size_t kMostCodeProbes = 128;

// A block to scan: the number of its first row, and which of its rows are wanted.
struct CodeBlock {
  uint32_t first_row;
  uint32_t wanted;
};

// Rows one after another, each `stride` words long and padded. Rows of floats have no Coded.
struct RowTable {
  const uint32_t* words;
  size_t stride;
  const Coded* coded;
};

// What a walk compares rows with: a query, or one of the rows.
struct Sight {
  // Writes the score of each row, with no bound on its error. `scores` has room for a block more.
  using Kernel = void (*)(const RowTable& table, std::span<const uint32_t> rows, const Sight& sight, float* scores);

  Kernel kernel = nullptr;
  const uint32_t* words = nullptr;
  // For codes, as in CodeProbe.
  int32_t first_match = 0;
  Coded coded = {};
};

// How values become codes: (value - low) * per_step, brought into [lowest, highest], rounded, plus `zero`.
struct Grid {
  const float* lows;
  float per_step;
  float lowest;
  float highest;
  int32_t zero;
};

// Totals over a row's axes, in steps and before `zero` is added.
struct Rounding {
  int32_t sum;
  int32_t squares;
  // What rounding changed, and what bringing values into range did, each as a total of the norm; of kL2 under kDot.
  float error;
  float excess;
};

// All arrays are aligned to 64 bytes.
struct CodeKernels {
  // Appends the hits of up to kMostCodeProbes probes in up to 32 consecutive blocks.
  void (*scan)(const uint32_t* words, size_t quads, std::span<const CodeBlock> blocks, std::span<CodeProbe> probes);
  // Appends the hits among some of the rows of a table. Not under kMax, nor are the next three.
  void (*rescan)(const RowTable& table, std::span<const uint32_t> rows, CodeProbe& probe);
  Sight::Kernel score;
  Sight::Kernel score_floats;
  // The same as `score`, but under kDot it is the squared length between two rows.
  Sight::Kernel score_apart;

  // The values are padded.
  Rounding (*quantize)(std::span<const float> values, const Grid& grid, uint32_t* quads);
  // Under kL2 and kDot, writes a row's codes as a query's, halved if the range calls for it, with only their sums.
  Rounding (*to_query)(std::span<const uint32_t> row, uint32_t* quads);
  float (*largest)(std::span<const float> values);

  // Writes, for each of `count` vectors that are `stride` apart, its product with every row of `block_count` blocks of
  // floats. A product is off by at most ProductRoundings(axes) roundings of the sum of its terms' magnitudes.
  void (*multiply)(const float* blocks, size_t block_count, size_t axes, const float* vectors, size_t stride,
                   size_t count, float* products);

  // A stored code is unsigned. Under kL2 and kDot a query's is signed, and must not exceed this.
  int query_range;
};

// `multiply` adds this many terms at a time.
inline constexpr size_t kProductRun = 64;
inline size_t ProductRoundings(size_t axes) { return 2 * kProductRun + axes / kProductRun; }

inline bool HasCodeKernels(Norm norm) { return norm != Norm::kLp && !IsCount(norm); }

// The kernels for the best instruction set that the processor has.
const CodeKernels& CodeKernelsFor(Norm norm);

}  // namespace knn
