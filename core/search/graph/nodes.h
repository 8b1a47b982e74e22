// Which rows a graph's nodes stand for. Rows at one position share a node.
#pragma once

#include <span>
#include <vector>

#include "core/data/row_mask.h"
#include "core/features/embedding.h"

namespace knn {

// The nodes of some rows, in the order of their keys, which tells nothing of where they lie.
struct Nodes {
  explicit Nodes(const Embedding& rows);

  // Node i becomes what node order[i] was.
  void Reorder(std::span<const uint32_t> order);

  Buffer<uint32_t> firsts;   // Each one's first row.
  Buffer<uint64_t> keys;     // As in KeyedGraph, of that row.
  Buffer<uint32_t> leaders;  // For each row, the first at its position.
};

// The rows as a segment keeps them: row i is the first of node i, and all other copies follow, by node and then by id.
// Immutable.
class Copies {
 public:
  // For nodes that have none.
  explicit Copies(size_t nodes) : node_count_(nodes) {}
  // Writes the order as BuiltFinder has it.
  Copies(const Nodes& nodes, Buffer<uint32_t>& order);

  size_t bytes() const { return BytesOf(starts_) + BytesOf(owners_); }
  uint32_t NodeOf(uint32_t row) const { return row < node_count_ ? row : owners_[row - node_count_]; }

  // Calls `visit(row)` for the node's first `most` rows that are in the mask, and returns their number.
  template <typename Visit>
  size_t ForRows(uint32_t node, const RowMask& mask, size_t most, Visit visit) const {
    size_t count = 0;
    if (mask.contains(node)) {
      visit(node);
      ++count;
    }
    if (starts_.empty()) return count;
    for (size_t row = starts_[node]; count < most && (row = mask.Next(row, starts_[node + 1])) < starts_[node + 1];
         ++count)
      visit(row++);
    return count;
  }

  Copies() = default;
  void Transfer(auto& archive) { archive(node_count_, starts_, owners_); }

 private:
  size_t node_count_;
  // Both are empty if there are no copies.
  Buffer<uint32_t> starts_;  // The row of each node's first other copy, and the end of the last.
  Buffer<uint32_t> owners_;  // The node of each such copy.
};

}  // namespace knn
