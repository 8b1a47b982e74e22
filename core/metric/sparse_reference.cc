#include "core/metric/sparse_reference.h"

#include <cmath>
#include <compare>
#include <cstring>
#include <optional>

namespace knn {

namespace {

// An entry's index, or its token with its size if those fit.
inline std::optional<uint64_t> KeyOf(const SparseRows& rows, size_t entry) {
  if (!rows.indices.empty()) return rows.indices[entry];
  const std::string_view token = rows.tokens[entry];
  const uint64_t size = token.size();
  if (size >= sizeof(uint64_t)) return std::nullopt;
  const auto byte = [&](size_t at) { return uint64_t{static_cast<uint8_t>(token[at])}; };
  if (size < 4) return size == 0 ? 0 : size << 56 | byte(0) << 16 | byte(size / 2) << 8 | byte(size - 1);
  uint32_t head = 0;
  std::memcpy(&head, token.data(), sizeof(head));
  return size << 56 | byte(size - 3) << 48 | byte(size - 2) << 40 | byte(size - 1) << 32 | head;
}

// Abseil hashes its own kind of view several times as fast.
absl::string_view TokenOf(const SparseRows& rows, size_t entry) {
  return {rows.tokens[entry].data(), rows.tokens[entry].size()};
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

SparseReference::SparseReference(const MetricTraits& metric, const SparseRows& queries, size_t query)
    : metric_(metric), queries_(queries), query_(query), squares_(SquaresOf(queries, query)) {
  // In a table that is mostly empty, a miss is seldom more than one step.
  values_.reserve(2 * (queries.end(query) - queries.begin(query)));
  for (size_t entry = queries.begin(query); entry < queries.end(query); ++entry) {
    if (const std::optional<uint64_t> key = KeyOf(queries, entry)) {
      values_.emplace(*key, queries.value(entry));
    } else {
      long_tokens_.insert(TokenOf(queries, entry));
    }
  }
}

inline float SparseReference::ValueFor(const SparseRows& rows, size_t entry) const {
  const std::optional<uint64_t> key = KeyOf(rows, entry);
  if (!key) return long_tokens_.contains(TokenOf(rows, entry)) ? 1 : 0;
  const auto found = values_.find(*key);
  return found == values_.end() ? 0 : found->second;
}

double SparseReference::SquaredGaps(const SparseRows& rows, size_t row, double query_factor, double row_factor) const {
  size_t a = queries_.begin(query_);
  size_t b = rows.begin(row);
  double total = 0;
  while (a < queries_.end(query_) || b < rows.end(row)) {
    const std::strong_ordering order = a == queries_.end(query_) ? std::strong_ordering::greater
                                       : b == rows.end(row)      ? std::strong_ordering::less
                                       : rows.indices.empty()    ? queries_.tokens[a] <=> rows.tokens[b]
                                                                 : queries_.indices[a] <=> rows.indices[b];
    const double gap = (std::is_lteq(order) ? queries_.value(a++) * query_factor : 0) -
                       (std::is_gteq(order) ? rows.value(b++) * row_factor : 0);
    total += gap * gap;
  }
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
  for (size_t entry = rows.begin(row); entry < rows.end(row); ++entry) {
    const double asked = ValueFor(rows, entry);
    const double value = rows.value(entry);
    product += asked * value;
    row_squares += value * value;
    shared += asked != 0 ? 1 : 0;
  }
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
