#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "core/search/finder.h"

namespace knn {

// The k best rows that have been measured, by distance and then by row.
class Best {
 public:
  Best(size_t k, double bound) : k_(k), bound_(bound) {}

  double bound() const { return bound_; }

  // Returns whether the row is among them.
  bool Offer(double distance, uint32_t row) {
    if (distance > bound_ || (heap_.size() == k_ && std::pair(distance, row) > heap_.front())) return false;
    if (heap_.size() == k_) {
      std::ranges::pop_heap(heap_);
      heap_.pop_back();
    }
    heap_.emplace_back(distance, row);
    std::ranges::push_heap(heap_);
    if (heap_.size() == k_) bound_ = heap_.front().first;
    return true;
  }

  void Propose(Workspace& workspace) {
    std::ranges::sort_heap(heap_);
    workspace.Propose(heap_.size(), [&](uint32_t* out) {
      std::ranges::transform(heap_, out, &std::pair<double, uint32_t>::second);
      return heap_.size();
    });
  }

 private:
  size_t k_;
  double bound_;
  std::vector<std::pair<double, uint32_t>> heap_;
};

}  // namespace knn
