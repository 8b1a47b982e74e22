#include "core/search/search.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <numeric>
#include <vector>

#include "core/metric/sort.h"
#include "core/parallel/cancellation.h"
#include "core/parallel/parallel_for.h"

namespace knn {
namespace {

// A smaller batch is too sparse for its queries to share leaves.
constexpr size_t kSortedQueries = 256;
constexpr size_t kSortedApproximateQueries = 1024;
// The work of ranking one row, besides that of its values.
constexpr uint64_t kRankWork = 16;

// Queries go through each step in groups of at least this many, so that the memory that one needs arrives while the
// others are worked on.
constexpr size_t kSmallestGroup = 8;

// A query's number, with its home in the first segment above it.
using Ticket = uint64_t;
Ticket MakeTicket(uint32_t query, uint32_t home) { return Ticket{home} << 32 | query; }
uint32_t HomeOf(Ticket ticket) { return ticket >> 32; }
uint32_t QueryOf(Ticket ticket) { return static_cast<uint32_t>(ticket); }

// Answers queries a group at a time. One per thread.
class Searcher {
 public:
  Searcher(const Snapshot& snapshot, const Embedding& queries, const SearchOptions& options, size_t most_queries)
      : snapshot_(snapshot),
        queries_(queries),
        eligible_(options.eligible),
        recall_(options.recall),
        axes_(snapshot.space().axis_count()),
        rank_work_(kRankWork + snapshot.row_values()),
        positions_(most_queries * axes_),
        asks_(most_queries),
        candidates_(most_queries),
        refiner_(snapshot) {}

  void AddHomes(std::span<Ticket> group) {
    const Finder& finder = snapshot_.views().front().segment().finder();
    Locate(group);
    for (size_t i = 0; i < group.size(); ++i) {
      group[i] = MakeTicket(QueryOf(group[i]), finder.Home(asks_[i].query, workspace_));
    }
  }

  // Each query has room for k neighbours in `all`, and their number goes to `counts` unless that is empty.
  void Find(std::span<const Ticket> group, size_t k, double radius, std::span<Neighbor> all,
            std::span<uint32_t> counts) {
    const uint64_t work_before = work();
    Locate(group);
    for (size_t i = 0; i < group.size(); ++i) {
      candidates_[i] = {.best = all.subspan(QueryOf(group[i]) * k, k), .radius = radius};
      Prefetch(std::span<const Neighbor>(candidates_[i].best).first(std::min(k, kMostPlaced)));
    }
    for (uint32_t source = 0; source < snapshot_.views().size(); ++source) SearchSegment(source, group, k);
    for (size_t i = 0; !counts.empty() && i < group.size(); ++i) counts[QueryOf(group[i])] = candidates_[i].size;
    StopIfCancelled(work() - work_before);
  }

  const Effort& effort() const { return workspace_.effort; }

 private:
  uint64_t work() const { return effort().work + effort().refined * rank_work_; }

  void Locate(std::span<const Ticket> group) {
    for (size_t i = 0; i < group.size(); ++i) {
      asks_[i].query = queries_.LocateQuery(QueryOf(group[i]), std::span(positions_).subspan(i * axes_, axes_));
    }
  }

  void SearchSegment(uint32_t source, std::span<const Ticket> group, size_t k) {
    const SegmentView& view = snapshot_.views()[source];
    const Segment& segment = view.segment();
    if (view.mask(eligible_).count() == 0) return;
    segment.NoteSearch();
    for (size_t i = 0; i < group.size(); ++i) {
      asks_[i].bound = candidates_[i].bound();
      asks_[i].home = source == 0 ? HomeOf(group[i]) : Index::kNoHome;
    }
    workspace_.Clear();
    segment.finder().Propose({.rows = segment.embedding(),
                              .mask = view.mask(eligible_),
                              .k = k,
                              .asks = std::span(asks_).first(group.size()),
                              .recall = recall_},
                             workspace_);
    for (size_t i = 0; i < group.size(); ++i) {
      if (i + 1 < group.size() && !segment.finder().is_exact())
        segment.embedding().Prefetch(workspace_.proposed(i + 1));
      refiner_.Offer(source, workspace_.proposed(i), asks_[i].query, candidates_[i]);
      workspace_.effort.refined += workspace_.proposed(i).size();
      if (workspace_.proposed(i).size() > kMostPlaced) StopIfCancelled(workspace_.proposed(i).size() * rank_work_);
    }
  }

  const Snapshot& snapshot_;
  const Embedding& queries_;
  Eligible eligible_;
  std::optional<double> recall_;
  size_t axes_;
  uint64_t rank_work_;
  Buffer<double> positions_;
  std::vector<Ask> asks_;
  std::vector<Candidates> candidates_;
  Workspace workspace_;
  Refiner refiner_;
};

// The queries in the order to answer them.
std::vector<Ticket> Schedule(const Snapshot& snapshot, const Embedding& queries, const SearchOptions& options) {
  std::vector<Ticket> order(queries.size());
  std::iota(order.begin(), order.end(), MakeTicket(0, Index::kNoHome));
  const Segment& first = snapshot.views().front().segment();
  const bool pays = order.size() >= (first.finder().is_exact() ? kSortedQueries : kSortedApproximateQueries) &&
                    first.choice().index != v1::Index::kFlat && first.finder().bytes() > kCachedBytes;
  if (!options.sort_by_home.value_or(pays)) return order;
  ParallelFor(order.size(), 1024, [&](size_t begin, size_t end) {
    Searcher searcher(snapshot, queries, options, kSmallestGroup);
    for (size_t i = begin; i < end; i += kSmallestGroup) {
      searcher.AddHomes(std::span(order).subspan(i, std::min(kSmallestGroup, end - i)));
    }
  });
  Sort(order);
  return order;
}

// The queries that go through a segment together: a whole tile, unless that would leave a thread idle.
size_t GroupSize(const Snapshot& snapshot, size_t queries) {
  const size_t tile = std::max(snapshot.views().front().segment().finder().tile(), kSmallestGroup);
  return std::clamp<size_t>((queries + ThreadCount() - 1) / ThreadCount(), 1, tile);
}

// The fewest queries that are worth handing to another thread.
size_t Grain(const Snapshot& snapshot) {
  const size_t values = snapshot.row_values();
  return std::clamp<size_t>((size_t{1} << 22) / (std::min(snapshot.count(), 4096 * values) * values), 1, 64);
}

NeighborLists FindAll(const Snapshot& snapshot, const Embedding& queries, const SearchOptions& options) {
  NeighborLists lists;
  const size_t k = std::min(options.k, snapshot.count(options.eligible));
  lists.starts.resize(queries.size() + 1);
  for (size_t query = 0; query <= queries.size(); ++query) lists.starts[query] = query * k;
  lists.neighbors.resize(queries.size() * k);
  if (k == 0) return lists;

  const std::vector<Ticket> order = Schedule(snapshot, queries, options);
  const size_t group = GroupSize(snapshot, order.size());
  const auto group_at = [&](size_t number) {
    const size_t first = std::min(number * group, order.size());
    return std::span(order).subspan(first, std::min(group, order.size() - first));
  };
  const Finder& first_finder = snapshot.views().front().segment().finder();
  // Without a radius every list is full.
  std::vector<uint32_t> counts(options.radius == SearchOptions().radius ? 0 : queries.size());
  std::atomic<uint64_t> computed = 0;
  std::atomic<uint64_t> refined = 0;
  ParallelFor((order.size() + group - 1) / group, std::max<size_t>(Grain(snapshot) / group, 1),
              [&](size_t begin, size_t end) {
                Searcher searcher(snapshot, queries, options, group);
                for (size_t number = begin; number < end; ++number) {
                  for (const Ticket next : group_at(number + 1)) first_finder.Prefetch(HomeOf(next));
                  searcher.Find(group_at(number), k, options.radius, lists.neighbors, counts);
                }
                computed += searcher.effort().distances;
                refined += searcher.effort().refined;
              });
  if (!counts.empty()) lists.Shorten(counts);
  lists.is_exact = options.recall == 1 || std::ranges::all_of(snapshot.views(), [](const SegmentView& view) {
                     return view.segment().finder().is_exact();
                   });
  lists.distances_computed = computed;
  lists.rows_refined = refined;
  return lists;
}

}  // namespace

void NeighborLists::LeaveOut(size_t k, absl::FunctionRef<bool(size_t, const Neighbor&)> is_own) {
  std::vector<uint32_t> counts(size());
  for (size_t query = 0; query < size(); ++query) {
    const std::span<Neighbor> list = std::span(neighbors).subspan(starts[query], (*this)[query].size());
    const auto own = std::ranges::remove_if(list, [&](const Neighbor& neighbor) { return is_own(query, neighbor); });
    counts[query] = std::min(k, list.size() - own.size());
  }
  Shorten(counts);
}

void NeighborLists::Shorten(std::span<const uint32_t> counts) {
  size_t end = 0;
  for (size_t query = 0; query < counts.size(); ++query) {
    if (end != starts[query]) std::ranges::copy((*this)[query].first(counts[query]), neighbors.data() + end);
    starts[query] = end;
    end += counts[query];
  }
  starts.back() = end;
  neighbors.resize(end);
}

absl::StatusOr<NeighborLists> Search(const Snapshot& snapshot, const Embedding& queries, const SearchOptions& options) {
  NeighborLists lists;
  if (RunUnlessCancelled(options.is_cancelled, [&] { lists = FindAll(snapshot, queries, options); })) return lists;
  return absl::CancelledError("the search was cancelled");
}

}  // namespace knn
