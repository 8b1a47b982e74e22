#include "core/search/graph/walker.h"

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

namespace knn {
namespace {

// What one walker asks of memory arrives while the others take their turns.
constexpr size_t kWalkers = 4;

// Takes one trip after another, a step at a time.
class Walker {
 public:
  Walker(const Graph& graph, const NodeTable& table, const Walk::IsWanted& is_wanted)
      : graph_(graph), table_(table), walk_(table, graph.keyed.layers, /*ring=*/true, is_wanted) {
    nodes_.reserve(64);
  }

  bool is_busy() const { return trip_ != nullptr; }

  void Start(const Trip& trip) {
    trip_ = &trip;
    branch_ = PivotTree::kRoot;
    pivots_seen_ = 0;
    nodes_.clear();
  }

  void Step(OnArrival on_arrival) {
    if (branch_) return Descend();
    const bool gave_up = walk_.seen_count() > trip_->most_seen || walk_.pool().size() > trip_->most_kept;
    if (!gave_up && walk_.Step()) return;
    walk_.ListWanted(nodes_);
    if (gave_up) nodes_.clear();
    on_arrival(*std::exchange(trip_, nullptr),
               {.found = nodes_, .seen = pivots_seen_ + walk_.seen_count(), .pool = walk_.pool()});
  }

 private:
  void Descend() {
    if (graph_.tree.Descend(table_, trip_->sight, *branch_, nodes_, pivots_seen_, scores_)) return;
    branch_.reset();
    walk_.Start(graph_.atlas.Refine(table_, trip_->sight, room_), trip_->width,
                static_cast<size_t>(static_cast<double>(trip_->width) * graph_.spare_share));
    if (trip_->absent) walk_.Avoid(*trip_->absent);
    walk_.Seed(nodes_);
  }

  const Graph& graph_;
  const NodeTable& table_;
  const Trip* trip_ = nullptr;
  Buffer<uint32_t> room_;
  std::optional<uint32_t> branch_;  // Until it leaves the tree.
  size_t pivots_seen_ = 0;
  Buffer<float> scores_;
  std::vector<uint32_t> nodes_;
  Walk walk_;
};

}  // namespace

void TakeTrips(const Graph& graph, const Walk::IsWanted& is_wanted, std::span<const Trip> trips, OnArrival on_arrival) {
  const NodeTable table = graph.atlas.table();
  std::array<std::optional<Walker>, kWalkers> room;
  const std::span<std::optional<Walker>> walkers = std::span(room).first(std::min(kWalkers, trips.size()));
  for (std::optional<Walker>& walker : walkers) walker.emplace(graph, table, is_wanted);
  size_t started = 0;
  for (bool any_busy = true; std::exchange(any_busy, false);) {
    for (std::optional<Walker>& walker : walkers) {
      if (!walker->is_busy() && started < trips.size()) walker->Start(trips[started++]);
      if (!walker->is_busy()) continue;
      walker->Step(on_arrival);
      any_busy = true;
    }
  }
}

}  // namespace knn
