#pragma once

#include <span>
#include <vector>

#include "core/index/graph/node_table.h"

namespace knn {

// Where walks start. Each branch picks some of its nodes as pivots, and gives every node to the nearest one. A query
// goes down by the same rule, so it lands among the nodes that are like it, however far they are from all the others.
// Immutable.
class PivotTree {
 public:
  // The table's nodes are in no telling order. The tree numbers them anew, so that near nodes get near numbers: its
  // node i is the table's node order[i].
  PivotTree(const NodeTable& table, Buffer<uint32_t>& order);

  static constexpr uint32_t kRoot = 0;

  // Takes a sight from branch `at` to its nearest child, in a table with the tree's numbers, and appends to `seeds` the
  // pivot. At a leaf it appends some of its nodes, and returns false. Adds the pivots that it scored to `scored`.
  bool Descend(const NodeTable& table, const Sight& sight, uint32_t& at, std::vector<uint32_t>& seeds, size_t& scored,
               Buffer<float>& room) const;

  size_t bytes() const { return BytesOf(branches_) + BytesOf(pivots_); }

  PivotTree() = default;
  void Transfer(auto& archive) { archive(branches_, pivots_); }

 private:
  // Its children are branches, or for a leaf, nodes.
  struct Branch {
    uint32_t first;
    uint32_t count : 31;
    uint32_t is_leaf : 1;
  };

  std::span<const uint32_t> PivotsBelow(Branch branch) const {
    return std::span(pivots_).subspan(branch.first, branch.count);
  }

  std::vector<Branch> branches_;
  std::vector<uint32_t> pivots_;  // Of each branch.
};

}  // namespace knn
