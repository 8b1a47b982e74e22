#pragma once

#include <functional>
#include <span>
#include <vector>

#include "core/index/graph/links.h"
#include "core/index/graph/node_table.h"

namespace knn {

// A best-first search of a graph. It keeps a pool of the nearest nodes that it has seen, and follows the links of each.
// Reusable, and for the thread that made it.
class Walk {
 public:
  // Whether a node counts toward the pool's width. The others are only walked through.
  using IsWanted = std::function<bool(uint32_t)>;

  // In a `ring`, each node also links to the next and the last to the first, so that every node can be reached from
  // any. It follows the links of all the layers, which with the table must outlive the walk. Without `is_wanted`, all
  // nodes are.
  Walk(const NodeTable& table, std::span<const Links> layers, bool ring, IsWanted is_wanted = nullptr);
  Walk(const Walk&) = delete;
  Walk& operator=(const Walk&) = delete;
  ~Walk();

  // Empties the pool, which is to hold `width` wanted nodes. Once it does, the links of its last `spare` nodes are not
  // followed. What the sight refers to must last until the next start.
  void Start(const Sight& sight, size_t width, size_t spare = 0);
  // Before any seed: takes a node to be absent.
  void Avoid(uint32_t node);
  void Seed(std::span<const uint32_t> nodes);
  // Follows one node's links, and returns false once the walk is over. Walks that take turns wait less for memory.
  bool Step();

  size_t seen_count() const { return seen_count_; }
  // From the nearest.
  std::span<const Ranked> pool() const { return std::span(pool_).first(pool_size_); }
  // Replaces `nodes` with those of the pool that are wanted.
  void ListWanted(std::vector<uint32_t>& nodes) const;

 private:
  void Forget();
  // Lists those that are new, and starts loading their rows. No node that is new comes twice.
  void See(std::span<const uint32_t> nodes);
  // Sees the links of the nearest node that has not had its turn. Returns false if there is none.
  bool Expand();
  // Offers the pool the nodes that were seen before number `end`.
  void ScoreUpTo(size_t end);
  void Admit(std::span<Ranked> entrants);

  const NodeTable& table_;
  std::span<const Links> layers_;
  MergeKernel merge_ = BestMergeKernel();
  bool ring_;
  IsWanted is_wanted_;
  std::vector<uint64_t> is_seen_;  // A bit for each node.

  Sight sight_;
  size_t width_ = 0;
  size_t spare_ = 0;
  Buffer<uint32_t> seen_;
  size_t seen_count_ = 0;
  size_t scored_count_ = 0;
  Buffer<float> scores_;
  Buffer<Ranked> entrants_;
  Buffer<Ranked> pool_;  // Filled up with kLastRanked.
  size_t pool_size_ = 0;
  size_t wanted_count_ = 0;
  size_t turn_ = 0;   // All the nodes before this place in the pool have had their turn.
  Ranked limit_ = 0;  // Only what is below this enters.
};

}  // namespace knn
