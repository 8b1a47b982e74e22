#include "core/metric/reference.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <numeric>

#include "core/data/wide.h"
#include "core/metric/long_rows.h"

namespace knn {
namespace {

template <Norm kNorm>
double Step(double total, double value, double query, double scale) {
  if constexpr (kNorm == Norm::kDot) return total - value * query;
  if constexpr (kNorm == Norm::kHamming) return total + (value == query ? 0 : 1);
  const double gap = (value - query) * scale;
  if constexpr (kNorm == Norm::kL2) return total + gap * gap;
  if constexpr (kNorm == Norm::kL1) return total + std::abs(gap);
  return std::max(total, std::abs(gap));
}

// One row's additions wait on each other, so several rows go side by side.
template <Norm kNorm, size_t kRows, typename T>
void Totals(std::span<const double> query, const double* scales, const T* table, const uint32_t* rows, double* totals) {
  std::array<const T*, kRows> points;
  for (size_t i = 0; i < kRows; ++i) points[i] = table + rows[i] * query.size();
  std::array<double, kRows> sums{};
  for (size_t axis = 0; axis < query.size(); ++axis) {
    for (size_t i = 0; i < kRows; ++i) sums[i] = Step<kNorm>(sums[i], points[i][axis], query[axis], scales[axis]);
  }
  std::ranges::copy(sums, totals);
}

template <Norm kNorm, typename T>
void AllTotals(std::span<const double> query, const double* scales, const T* table, std::span<const uint32_t> rows,
               double* totals) {
  if ((kNorm == Norm::kL1 || kNorm == Norm::kL2 || kNorm == Norm::kDot) && query.size() >= 2 * kLongRowStep) {
    const size_t axes = query.size() / kLongRowStep * kLongRowStep;
    LongRowTotals(kNorm, query, axes, scales, table, rows, totals);
    for (size_t axis = axes; axis < query.size(); ++axis) {
      for (size_t i = 0; i < rows.size(); ++i) {
        totals[i] = Step<kNorm>(totals[i], table[rows[i] * query.size() + axis], query[axis], scales[axis]);
      }
    }
    return;
  }
  size_t i = 0;
  for (; i + 4 <= rows.size(); i += 4) Totals<kNorm, 4>(query, scales, table, &rows[i], totals + i);
  for (; i < rows.size(); ++i) Totals<kNorm, 1>(query, scales, table, &rows[i], totals + i);
}

// Powers are taken of shares of the largest gap, so that none overflows and they cannot all underflow.
template <typename T>
double LpLength(double p, double largest, std::span<const double> query, const double* scales, const T* point) {
  if (largest == 0 || std::isinf(largest)) return largest;
  double sum = 0;
  for (size_t axis = 0; axis < query.size(); ++axis) {
    sum += std::pow(std::abs((point[axis] - query[axis]) * scales[axis]) / largest, p);
  }
  return largest * std::pow(sum, 1 / p);
}

// The last word may be short.
uint32_t WordAt(std::span<const std::byte> bytes, size_t first) {
  uint32_t word = 0;
  if (first + sizeof(word) <= bytes.size()) {
    std::memcpy(&word, &bytes[first], sizeof(word));
  } else {
    std::memcpy(&word, &bytes[first], bytes.size() - first);
  }
  return word;
}

}  // namespace

template <typename T>
void ReferenceTotals(Ruler ruler, std::span<const double> query, std::span<const double> scales, const T* table,
                     std::span<const uint32_t> rows, double* totals) {
  switch (ruler.norm) {
    case Norm::kL1:
      return AllTotals<Norm::kL1>(query, scales.data(), table, rows, totals);
    case Norm::kL2:
      return AllTotals<Norm::kL2>(query, scales.data(), table, rows, totals);
    case Norm::kMax:
      return AllTotals<Norm::kMax>(query, scales.data(), table, rows, totals);
    case Norm::kDot:
      return AllTotals<Norm::kDot>(query, scales.data(), table, rows, totals);
    case Norm::kHamming:
      return AllTotals<Norm::kHamming>(query, scales.data(), table, rows, totals);
    case Norm::kJaccard:
      AllTotals<Norm::kHamming>(query, scales.data(), table, rows, totals);
      for (size_t i = 0; i < rows.size(); ++i) {
        const T* const point = table + rows[i] * query.size();
        double either = 0;
        for (size_t axis = 0; axis < query.size(); ++axis) either += std::max<double>(point[axis], query[axis]);
        totals[i] = JaccardOf(totals[i], either);
      }
      return;
    case Norm::kLp:
      AllTotals<Norm::kMax>(query, scales.data(), table, rows, totals);
      for (size_t i = 0; i < rows.size(); ++i) {
        totals[i] = LpLength(ruler.p, totals[i], query, scales.data(), table + rows[i] * query.size());
      }
  }
}

template void ReferenceTotals(Ruler, std::span<const double>, std::span<const double>, const float*,
                              std::span<const uint32_t>, double*);
template void ReferenceTotals(Ruler, std::span<const double>, std::span<const double>, const double*,
                              std::span<const uint32_t>, double*);

double CountLength(Ruler ruler, std::span<const std::byte> a, std::span<const std::byte> b) {
  size_t differing = 0;
  size_t either = 0;
  for (size_t first = 0; first < a.size(); first += ruler.planes * sizeof(uint32_t)) {
    uint32_t differences = 0;
    for (size_t plane = 0; plane < ruler.planes; ++plane) {
      differences |= WordAt(a, first + plane * sizeof(uint32_t)) ^ WordAt(b, first + plane * sizeof(uint32_t));
    }
    differing += std::popcount(differences);
    if (ruler.norm == Norm::kJaccard) either += std::popcount(WordAt(a, first) | WordAt(b, first));
  }
  return ruler.norm == Norm::kJaccard ? JaccardOf(differing, either) : differing;
}

// Multiples of a vector come out the same, as they do after the first division. Squares are added in sixteen turns.
KNN_WIDE bool Normalize(std::span<double> vector) {
  int64_t bits = 0;
  for (const double value : vector) bits = std::max(bits, std::bit_cast<int64_t>(std::abs(value)));
  if (bits == 0) return false;
  for (double& value : vector) value /= std::bit_cast<double>(bits);
  std::array<double, 16> squares{};
  size_t first = 0;
  for (; first + squares.size() <= vector.size(); first += squares.size()) {
    for (size_t i = 0; i < squares.size(); ++i) squares[i] += vector[first + i] * vector[first + i];
  }
  double total = std::accumulate(squares.begin(), squares.end(), 0.0);
  for (const double value : vector.subspan(first)) total += value * value;
  const double per_length = 1 / std::sqrt(total);
  for (double& value : vector) value *= per_length;
  return true;
}

}  // namespace knn
