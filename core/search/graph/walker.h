#pragma once

#include <optional>
#include <span>

#include "absl/functional/function_ref.h"
#include "core/index/graph/pivot_tree.h"
#include "core/index/graph/walk.h"
#include "core/search/graph/atlas.h"
#include "core/search/graph/keyed_graph.h"

namespace knn {

// A graph with all that a walk on it needs.
struct Graph {
  size_t bytes() const { return atlas.bytes() + tree.bytes() + keyed.bytes(); }
  void Transfer(auto& archive) { archive(atlas, tree, keyed, spare_share); }

  Atlas atlas;
  PivotTree tree;
  KeyedGraph keyed;
  // The last share of a walk's width is kept only for the full codes to rank, and its links are not followed.
  double spare_share = 0;
};

// One query's way down the tree and through the graph, to its `width` nearest wanted nodes.
struct Trip {
  size_t query = 0;
  Sight sight = {};  // From the atlas.
  size_t width = 0;
  // It gives up once it has seen more nodes than this, or keeps more, wanted or not.
  size_t most_seen = SIZE_MAX;
  size_t most_kept = SIZE_MAX;
  std::optional<uint32_t> absent = std::nullopt;  // A node to do without.
};

struct Arrival {
  std::span<const uint32_t> found;  // From the nearest. None if it gave up.
  size_t seen;
  std::span<const Ranked> pool;  // Those, and the nodes among them that are not wanted.
};
using OnArrival = absl::FunctionRef<void(const Trip& trip, const Arrival& arrival)>;

// Takes the trips on the calling thread, several in turns, which changes none's outcome.
void TakeTrips(const Graph& graph, const Walk::IsWanted& is_wanted, std::span<const Trip> trips, OnArrival on_arrival);

}  // namespace knn
