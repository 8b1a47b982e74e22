#include "core/search/search.h"

#include <algorithm>
#include <atomic>
#include <numeric>
#include <vector>

#include "core/metric/sort.h"
#include "core/parallel/parallel_for.h"

namespace knn {
namespace {

// Ordering a batch pays once the index outgrows a core's own cache and the batch is dense enough to share leaves.
constexpr size_t kOrderedIndexBytes = size_t{1} << 20;
constexpr size_t kOrderedQueries = 256;
// Cancellation is polled after about this many values have been scored: under a millisecond's work.
constexpr size_t kPollValues = size_t{1} << 22;

// Answers queries one after another. One per thread.
class Searcher {
 public:
  Searcher(const Snapshot& snapshot, const Embedding& queries, Eligible eligible)
      : snapshot_(snapshot),
        queries_(queries),
        eligible_(eligible),
        kernels_(KernelsFor(snapshot.space().metric().norm)),
        position_(snapshot.space().axis_count()),
        compact_(position_.size()),
        candidates_(snapshot, kernels_) {
    probe_.query = compact_;
  }

  uint32_t Home(size_t query) {
    const Segment& segment = snapshot_.views().front().segment();
    queries_.LocateQuery(query, position_);
    segment.frame().Compact(position_, compact_.data());
    return segment.index().Home(kernels_, compact_);
  }

  // Returns how many of `best` it filled.
  size_t Find(size_t query, std::span<Neighbor> best) {
    queries_.LocateQuery(query, position_);
    candidates_.Start(best);
    probe_.k = best.size();
    const std::span<const SegmentView> views = snapshot_.views();
    for (uint32_t source = 0; source < views.size(); ++source) {
      const RowMask& mask = views[source].mask(eligible_);
      if (mask.count() == 0) continue;
      const Segment& segment = views[source].segment();
      probe_.mask = mask.words();
      segment.frame().Compact(position_, compact_.data());
      segment.frame().Start(candidates_.bound(), probe_);
      segment.index().Propose(kernels_, probe_);
      kernels_.finish(probe_);
      candidates_.Offer(source, probe_.shortlist(), position_);
    }
    return candidates_.size();
  }

  uint64_t distances_computed() const { return probe_.scored_blocks * kBlockRows; }

 private:
  const Snapshot& snapshot_;
  const Embedding& queries_;
  Eligible eligible_;
  const Kernels& kernels_;
  std::vector<double> position_;
  std::vector<float> compact_;
  Probe probe_;
  Candidates candidates_;
};

// The queries' numbers in the low 32 bits, in the order to answer them.
Buffer<uint64_t> Schedule(const Snapshot& snapshot, const Embedding& queries) {
  Buffer<uint64_t> order(queries.size());
  std::iota(order.begin(), order.end(), 0);
  if (order.size() < kOrderedQueries || snapshot.views().front().segment().index().bytes() < kOrderedIndexBytes) {
    return order;
  }
  ParallelFor(order.size(), 1024, [&](size_t begin, size_t end) {
    Searcher searcher(snapshot, queries, Eligible::kAll);
    for (size_t query = begin; query < end; ++query) order[query] |= uint64_t{searcher.Home(query)} << 32;
  });
  Sort(order);
  return order;
}

// The fewest queries that are worth handing to another thread.
size_t Grain(const Snapshot& snapshot) {
  const size_t axes = snapshot.space().axis_count();
  return std::clamp<size_t>((size_t{1} << 22) / (std::min(snapshot.count(), 4096 * axes) * axes), 1, 64);
}

}  // namespace

absl::StatusOr<NeighborLists> Search(const Snapshot& snapshot, const Embedding& queries, const SearchOptions& options) {
  NeighborLists lists;
  lists.stride = std::min(options.k, snapshot.count(options.eligible));
  lists.counts.resize(queries.size(), 0);
  if (lists.stride == 0) return lists;
  lists.neighbors.resize(queries.size() * lists.stride);

  const Buffer<uint64_t> order = Schedule(snapshot, queries);
  const size_t poll_distances = kPollValues / snapshot.space().axis_count();
  std::atomic<uint64_t> computed = 0;
  std::atomic<bool> cancelled = false;
  ParallelFor(order.size(), Grain(snapshot), [&](size_t begin, size_t end) {
    Searcher searcher(snapshot, queries, options.eligible);
    uint64_t polled_at = 0;
    for (size_t i = begin; i < end && !cancelled.load(std::memory_order_relaxed); ++i) {
      const auto query = static_cast<uint32_t>(order[i]);
      lists.counts[query] =
          searcher.Find(query, std::span(lists.neighbors).subspan(query * lists.stride, lists.stride));
      if (options.is_cancelled && searcher.distances_computed() - polled_at >= poll_distances) {
        polled_at = searcher.distances_computed();
        if (options.is_cancelled()) cancelled = true;
      }
    }
    computed += searcher.distances_computed();
  });
  if (cancelled) return absl::CancelledError("the search was cancelled");
  lists.distances_computed = computed;
  return lists;
}

}  // namespace knn
