#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <utility>
#include <vector>

#include "core/metric/code_kernels.h"

namespace knn {

// Covers the rounding of a length, and of the sums that it takes part in.
inline float Widen(float length) { return length + std::abs(length) * 0x1p-20F; }

// The rows that could be among a query's k nearest, when each one's length is known only to lie in an interval. Not
// thread-safe.
class Sieve {
 public:
  // No row beyond `limit` is wanted.
  Sieve(size_t k, float limit) : k_(k), limit_(Widen(limit)) {}

  void Reserve(size_t rows) {
    uppers_.reserve(std::min(k_, rows));
    rows_.reserve(rows);
  }

  // Rows strictly beyond this cannot be in the answer.
  float limit() const { return limit_; }

  // Whether k rows are within it.
  bool is_full() const { return uppers_.size() == k_; }
  size_t size() const { return rows_.size(); }

  // The hit's length may be off by `slack` more than its error, and be longer by `excess` too. NaN is no bound.
  void Offer(Norm norm, const CodeHit& hit, float slack, float excess) {
    const float length = norm == Norm::kL2 ? std::sqrt(std::max(hit.score, 0.0F)) : hit.score;
    const float lower = -Widen(hit.error + slack - length);
    const float upper = Widen(length + hit.error + slack + excess);
    if (lower > limit_) return;
    rows_.push_back({lower > -kEndless ? lower : -kEndless, hit.row});
    if (!(upper < limit_)) return;
    if (uppers_.size() == k_) {
      std::ranges::pop_heap(uppers_);
      uppers_.pop_back();
    }
    uppers_.push_back(upper);
    std::ranges::push_heap(uppers_);
    if (uppers_.size() == k_) limit_ = uppers_.front();
  }

  // Writes the rows that are still within the limit, the nearest first, and returns their number.
  size_t Finish(uint32_t* out) {
    std::erase_if(rows_, [this](const Entry& entry) { return entry.first > limit_; });
    std::ranges::sort(rows_);
    std::ranges::transform(rows_, out, &Entry::second);
    return rows_.size();
  }

 private:
  using Entry = std::pair<float, uint32_t>;  // A lower end, and a row.
  static constexpr float kEndless = std::numeric_limits<float>::infinity();

  size_t k_;
  float limit_;
  std::vector<float> uppers_;  // The k lowest, as a heap.
  std::vector<Entry> rows_;
};

}  // namespace knn
