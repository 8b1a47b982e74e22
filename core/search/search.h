// Search of a snapshot: each segment's finder filters, and the float64 reference ranks what is left.
#pragma once

#include <limits>
#include <optional>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "core/features/embedding.h"
#include "core/parallel/cancellation.h"
#include "core/search/candidates.h"
#include "core/search/snapshot.h"

namespace knn {

struct SearchOptions {
  size_t k = 1;  // At least 1.
  Eligible eligible = Eligible::kAll;
  // If set, polled from any thread. The search stops soon after it returns true.
  IsCancelled is_cancelled = nullptr;
  double radius = std::numeric_limits<double>::infinity();  // Inclusive.
  std::optional<double> recall = std::nullopt;              // As in Pass.
  // Whether to work through the batch in the order of the index, which changes no answer. By default, where it pays.
  std::optional<bool> sort_by_home = std::nullopt;
};

// The neighbours of each query of a batch, ordered by (distance, id). They refer to the snapshot that was searched.
struct NeighborLists {
  size_t size() const { return starts.size() - 1; }
  std::span<const Neighbor> operator[](size_t query) const {
    return {neighbors.data() + starts[query], starts[query + 1] - starts[query]};
  }

  // Takes out of each list the one neighbour that `is_own(query, neighbor)`, or else whatever is past `k`.
  void LeaveOut(size_t k, absl::FunctionRef<bool(size_t, const Neighbor&)> is_own);
  // Shortens each list to its count, which is no more than its size.
  void Shorten(std::span<const uint32_t> counts);

  Buffer<Neighbor> neighbors;    // One query's after another's.
  std::vector<uint32_t> starts;  // Where each query's begin, and where the last one's end.
  bool is_exact = true;
  uint64_t distances_computed = 0;
  uint64_t rows_refined = 0;  // Those that the filters left to the reference.
};

// Finds min(k, eligible points in range) neighbours for each query, on all cores. The queries are in the snapshot's
// space. The only error is CANCELLED.
absl::StatusOr<NeighborLists> Search(const Snapshot& snapshot, const Embedding& queries, const SearchOptions& options);

}  // namespace knn
