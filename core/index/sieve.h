#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <utility>
#include <vector>

namespace knn {

// The rows that could be among a query's k nearest, when each one's length is known only to lie in an interval. Not
// thread-safe.
class Sieve {
 public:
  // No row beyond `limit` is wanted.
  Sieve(size_t k, float limit) : k_(k), limit_(limit) {}

  // Rows strictly beyond this cannot be in the answer.
  float limit() const { return limit_; }

  // An end that is NaN stands for no bound.
  void Offer(uint32_t row, float lower, float upper) {
    if (lower > limit_) return;
    rows_.push_back({lower > -kEndless ? lower : -kEndless, row});
    if (!(upper < limit_)) return;
    if (uppers_.size() == k_) {
      std::ranges::pop_heap(uppers_);
      uppers_.pop_back();
    }
    uppers_.push_back(upper);
    std::ranges::push_heap(uppers_);
    if (uppers_.size() == k_) limit_ = uppers_.front();
  }

  // Drops the rows that are beyond the limit by now, and returns how many are left.
  size_t Sweep() {
    std::erase_if(rows_, [this](const Entry& entry) { return entry.first > limit_; });
    return rows_.size();
  }

  // Writes them, the nearest first.
  void Write(uint32_t* out) {
    std::ranges::sort(rows_);
    std::ranges::transform(rows_, out, &Entry::second);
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
