#include "core/metric/sparse_reference.h"

#include <algorithm>
#include <cmath>
#include <compare>

namespace knn {

namespace {

// Tokens mostly differ within a byte or two, sooner than a call to memcmp would start.
std::strong_ordering CompareShort(std::string_view a, std::string_view b) {
  const auto [left, right] = std::ranges::mismatch(a, b);
  if (left == a.end() || right == b.end()) return a.size() <=> b.size();
  return static_cast<uint8_t>(*left) <=> static_cast<uint8_t>(*right);
}

}  // namespace

double SquaresOf(const SparseRows& rows, size_t row) {
  if (rows.values.empty()) return static_cast<double>(rows.end(row) - rows.begin(row));
  double squares = 0;
  for (size_t entry = rows.begin(row); entry < rows.end(row); ++entry) {
    squares += static_cast<double>(rows.value(entry)) * rows.value(entry);
  }
  return squares;
}

template <typename Visit>
void SparseReference::Merge(const SparseRows& rows, size_t row, bool skip, Visit visit) const {
  size_t a = queries_.begin(query_);
  size_t b = rows.begin(row);
  const size_t a_end = queries_.end(query_);
  const size_t b_end = rows.end(row);
  const auto compare = [&](size_t entry) -> std::strong_ordering {
    return rows.indices.empty() ? CompareShort(queries_.tokens[entry], rows.tokens[b])
                                : queries_.indices[entry] <=> rows.indices[b];
  };
  const bool searches = skip && a_end - a > 16 * (b_end - b);
  while (a < a_end && b < b_end) {
    for (size_t high = a_end - 1; searches && a < high;) {
      const size_t middle = (a + high) / 2;
      std::is_lt(compare(middle)) ? a = middle + 1 : high = middle;
    }
    const std::strong_ordering order = compare(a);
    const bool in_query = std::is_lteq(order);
    const bool in_row = std::is_gteq(order);
    visit(queries_.value(a) * static_cast<double>(in_query), rows.value(b) * static_cast<double>(in_row));
    a += static_cast<size_t>(in_query);
    b += static_cast<size_t>(in_row);
  }
  for (; !skip && a < a_end; ++a) visit(queries_.value(a), 0.0);
  for (; b < b_end; ++b) visit(0.0, rows.value(b));
}

double SparseReference::SquaredGaps(const SparseRows& rows, size_t row, double query_factor, double row_factor) const {
  double total = 0;
  Merge(rows, row, /*skip=*/false, [&](double a, double b) {
    const double gap = a * query_factor - b * row_factor;
    total += gap * gap;
  });
  return total;
}

double SparseReference::Apart(double row_squares) const {
  if (metric_.ruler.norm == Norm::kDot) return 0;
  if (metric_.ruler.norm == Norm::kJaccard) return squares_ + row_squares == 0 ? 0 : 1;
  return metric_.mapping == Mapping::kUnit ? 1 : std::sqrt(squares_ + row_squares);
}

// No product of float32 values overflows or underflows a float64.
SparseReference::Result SparseReference::Measure(const SparseRows& rows, size_t row) const {
  double product = 0;
  double row_squares = 0;
  size_t shared = 0;
  Merge(rows, row, /*skip=*/true, [&](double a, double b) {
    product += a * b;
    row_squares += b * b;
    shared += a * b != 0 ? 1 : 0;
  });
  const size_t either = queries_.end(query_) - queries_.begin(query_) + rows.end(row) - rows.begin(row) - shared;
  const auto distance = [&]() -> double {
    if (shared == 0) return Apart(row_squares);
    if (metric_.ruler.norm == Norm::kDot) return 0 - product;
    if (metric_.ruler.norm == Norm::kJaccard) return JaccardOf(either - shared, either);
    // Only between rows that are near each other does subtracting the product lose digits.
    if (const double both = squares_ + row_squares; metric_.mapping != Mapping::kUnit) {
      return std::sqrt(2 * product < 0.9 * both ? both - 2 * product : SquaredGaps(rows, row, 1, 1));
    }
    const double cosine = product / std::sqrt(squares_ * row_squares);
    return cosine < 0.9 ? 1 - cosine : SquaredGaps(rows, row, 1 / std::sqrt(squares_), 1 / std::sqrt(row_squares)) / 2;
  };
  return {.distance = distance(), .overlaps = shared > 0};
}

}  // namespace knn
