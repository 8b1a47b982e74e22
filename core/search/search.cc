#include "core/search/search.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <cstring>
#include <numeric>
#include <vector>

#include "core/metric/sort.h"
#include "core/parallel/parallel_for.h"

namespace knn {
namespace {

// A smaller batch is too sparse for its queries to share leaves.
constexpr size_t kSortedQueries = 256;
// Cancellation is polled after about a millisecond's work: this many values, where a row costs some besides its own.
constexpr size_t kPollValues = size_t{1} << 22;
constexpr size_t kValuesPerRow = 32;

// Queries go through each step in groups, so that the memory that one needs arrives while the others are worked on.
constexpr size_t kGroup = 8;

// A query's number, with its home in the first segment above it.
using Ticket = uint64_t;
Ticket MakeTicket(uint32_t query, uint32_t home) { return Ticket{home} << 32 | query; }
uint32_t HomeOf(Ticket ticket) { return ticket >> 32; }
uint32_t QueryOf(Ticket ticket) { return static_cast<uint32_t>(ticket); }

// Answers queries a group at a time. One per thread.
class Searcher {
 public:
  Searcher(const Snapshot& snapshot, const Embedding& queries, Eligible eligible, size_t most_queries)
      : snapshot_(snapshot),
        queries_(queries),
        eligible_(eligible),
        axes_(snapshot.space().axis_count()),
        kernels_(KernelsFor(snapshot.space().metric().ruler.norm)),
        positions_(std::min(kGroup, most_queries) * axes_),
        compacts_(positions_.size()),
        refiner_(snapshot) {}

  void AddHomes(std::span<Ticket> group) {
    const Segment& segment = snapshot_.views().front().segment();
    Locate(group);
    Compact(segment, group.size());
    for (size_t i = 0; i < group.size(); ++i) {
      probe_.query = compact(i);
      segment.frame().Aim(probe_);
      group[i] = MakeTicket(QueryOf(group[i]), segment.index().Home(kernels_, probe_));
    }
  }

  // Each query has room for k neighbours in `all`, and their number goes to `counts` unless that is empty.
  void Find(std::span<const Ticket> group, size_t k, double radius, std::span<Neighbor> all,
            std::span<uint32_t> counts) {
    Locate(group);
    std::array<Candidates, kGroup> candidates;
    for (size_t i = 0; i < group.size(); ++i) {
      candidates[i].best = all.subspan(QueryOf(group[i]) * k, k);
      candidates[i].radius = radius;
    }
    probe_.k = k;
    for (uint32_t source = 0; source < snapshot_.views().size(); ++source) {
      SearchSegment(source, group, candidates);
    }
    for (size_t i = 0; !counts.empty() && i < group.size(); ++i) counts[QueryOf(group[i])] = candidates[i].size;
  }

  uint64_t distances_computed() const { return probe_.scored_blocks * kBlockRows; }

 private:
  std::span<double> position(size_t i) { return std::span(positions_).subspan(i * axes_, axes_); }
  std::span<float> compact(size_t i) { return std::span(compacts_).subspan(i * axes_, axes_); }

  void Locate(std::span<const Ticket> group) {
    for (size_t i = 0; i < group.size(); ++i) queries_.LocateQuery(QueryOf(group[i]), position(i));
  }

  void Compact(const Segment& segment, size_t count) {
    for (size_t i = 0; i < count; ++i) segment.frame().Compact(position(i), compact(i).data());
  }

  void SearchSegment(uint32_t source, std::span<const Ticket> group, std::span<Candidates> candidates) {
    const SegmentView& view = snapshot_.views()[source];
    const Segment& segment = view.segment();
    if (view.mask(eligible_).count() == 0) return;
    probe_.mask = view.mask(eligible_).words();
    Compact(segment, group.size());
    std::array<size_t, kGroup + 1> starts = {0};
    const auto proposed = [&](size_t i) { return std::span(proposed_).subspan(starts[i], starts[i + 1] - starts[i]); };
    for (size_t i = 0; i < group.size(); ++i) {
      probe_.query = compact(i);
      segment.frame().Start(candidates[i].bound(), probe_);
      segment.index().Propose(kernels_, probe_, source == 0 ? HomeOf(group[i]) : Index::kNoHome);
      if (proposed_.size() < starts[i] + probe_.size) proposed_.resize(2 * (starts[i] + probe_.size));
      starts[i + 1] = starts[i] + kernels_.finish(probe_, proposed_.data() + starts[i]);
      segment.embedding().Prefetch(proposed(i));
      Prefetch(std::span<const Neighbor>(candidates[i].best).first(std::min(probe_.k, proposed(i).size())));
    }
    for (size_t i = 0; i < group.size(); ++i) refiner_.Offer(source, proposed(i), position(i), candidates[i]);
  }

  const Snapshot& snapshot_;
  const Embedding& queries_;
  Eligible eligible_;
  size_t axes_;
  const Kernels& kernels_;
  std::vector<double> positions_;
  std::vector<float> compacts_;
  Probe probe_;
  std::vector<uint32_t> proposed_;
  Refiner refiner_;
};

// The group that starts at `first`. It is cut short at `end`, and empty from there on.
template <typename Tickets>
auto GroupAt(Tickets& tickets, size_t first, size_t end) {
  first = std::min(first, end);
  return std::span(tickets).subspan(first, std::min(kGroup, end - first));
}

// The queries in the order to answer them.
std::vector<Ticket> Schedule(const Snapshot& snapshot, const Embedding& queries, const SearchOptions& options) {
  std::vector<Ticket> order(queries.size());
  std::iota(order.begin(), order.end(), MakeTicket(0, Index::kNoHome));
  const bool pays = order.size() >= kSortedQueries && snapshot.views().front().segment().index().bytes() > kCachedBytes;
  if (!options.sort_by_home.value_or(pays)) return order;
  ParallelFor(order.size(), 1024, [&](size_t begin, size_t end) {
    Searcher searcher(snapshot, queries, Eligible::kAll, end - begin);
    for (size_t i = begin; i < end; i += kGroup) searcher.AddHomes(GroupAt(order, i, end));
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

void NeighborLists::Shorten(std::span<const uint32_t> counts) {
  size_t end = 0;
  for (size_t query = 0; query < counts.size(); ++query) {
    std::memmove(neighbors.data() + end, neighbors.data() + starts[query], counts[query] * sizeof(Neighbor));
    starts[query] = end;
    end += counts[query];
  }
  starts.back() = end;
  neighbors.resize(end);
}

absl::StatusOr<NeighborLists> Search(const Snapshot& snapshot, const Embedding& queries, const SearchOptions& options) {
  NeighborLists lists;
  const size_t k = std::min(options.k, snapshot.count(options.eligible));
  lists.starts.resize(queries.size() + 1);
  for (size_t query = 0; query <= queries.size(); ++query) lists.starts[query] = query * k;
  lists.neighbors.resize(queries.size() * k);
  if (k == 0) return lists;

  const std::vector<Ticket> order = Schedule(snapshot, queries, options);
  const size_t poll_distances = kPollValues / (snapshot.space().axis_count() + kValuesPerRow);
  const Index& first_index = snapshot.views().front().segment().index();
  // Without a radius every list is full.
  std::vector<uint32_t> counts(std::isinf(options.radius) ? 0 : queries.size());
  std::atomic<uint64_t> computed = 0;
  std::atomic<bool> cancelled = false;
  ParallelFor(order.size(), Grain(snapshot), [&](size_t begin, size_t end) {
    Searcher searcher(snapshot, queries, options.eligible, end - begin);
    uint64_t polled_at = 0;
    for (size_t i = begin; i < end && !cancelled.load(std::memory_order_relaxed); i += kGroup) {
      for (const Ticket next : GroupAt(order, i + kGroup, end)) first_index.Prefetch(HomeOf(next));
      searcher.Find(GroupAt(order, i, end), k, options.radius, lists.neighbors, counts);
      if (options.is_cancelled && searcher.distances_computed() - polled_at >= poll_distances) {
        polled_at = searcher.distances_computed();
        if (options.is_cancelled()) cancelled = true;
      }
    }
    computed += searcher.distances_computed();
  });
  if (cancelled) return absl::CancelledError("the search was cancelled");
  if (!counts.empty()) lists.Shorten(counts);
  lists.distances_computed = computed;
  return lists;
}

}  // namespace knn
