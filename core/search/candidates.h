#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/search/snapshot.h"

namespace knn {

struct Neighbor {
  double distance;
  RowRef ref;
};

// The k best rows offered so far for one query, ordered by (distance, id).
struct Candidates {
  // Rows strictly farther than this cannot enter the result. A row at exactly this distance still can, by its id.
  double bound() const { return size < best.size() ? radius : best.back().distance; }

  std::span<Neighbor> best;  // Room for k.
  double radius = 0;         // Rows beyond it never enter.
  size_t size = 0;
};

// Ranks the rows that an index proposed by their reference distance. Not thread-safe: one per thread.
class Refiner {
 public:
  // The snapshot must outlive the refiner.
  explicit Refiner(const Snapshot& snapshot) : snapshot_(snapshot) {}

  // Measures rows of one segment against the query, and keeps those that are among the best. The rows are as a finder
  // proposes them.
  void Offer(uint32_t source, std::span<const uint32_t> rows, const Query& query, Candidates& candidates);

 private:
  // Writes the measured rows to `out`, the best k first and in order.
  void Sort(uint32_t source, std::span<const uint32_t> rows, size_t k, Neighbor* out);

  const Snapshot& snapshot_;

  // Scratch space.
  Buffer<double> positions_;
  std::vector<double> distances_;
  std::vector<Neighbor> sorted_;
  std::vector<Neighbor> merged_;
};

}  // namespace knn
