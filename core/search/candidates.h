#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "core/metric/kernels.h"
#include "core/search/snapshot.h"

namespace knn {

struct Neighbor {
  double distance;
  RowRef ref;
};

// The k best rows offered so far, ordered by (distance, id). Not thread-safe: one per thread, reused between queries.
class Candidates {
 public:
  // Both must outlive the list.
  Candidates(const Snapshot& snapshot, const Kernels& kernels) : snapshot_(snapshot), kernels_(kernels) {}

  // Starts a query whose k neighbours go to `best`.
  void Start(std::span<Neighbor> best) {
    best_ = best;
    size_ = 0;
  }

  // Rows strictly farther than this cannot enter the result. A row at exactly this distance still can, by its id.
  double bound() const {
    return size_ < best_.size() ? std::numeric_limits<double>::infinity() : best_.back().distance;
  }

  // Measures rows of one segment against the query's position, and keeps those that are among the best.
  void Offer(uint32_t source, std::span<const uint32_t> rows, std::span<const double> query);

  size_t size() const { return size_; }

 private:
  // Fills `sorted_` with the offered rows, the best k first and in order.
  void SortOffered(uint32_t source, std::span<const uint32_t> rows);

  const Snapshot& snapshot_;
  const Kernels& kernels_;
  std::span<Neighbor> best_;
  size_t size_ = 0;

  // Scratch space.
  Buffer<double> positions_;
  std::vector<double> distances_;
  std::vector<double> ranks_;
  std::vector<int64_t> places_;
  Buffer<Neighbor> sorted_;
  Buffer<Neighbor> merged_;
};

}  // namespace knn
