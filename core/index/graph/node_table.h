#pragma once

#include <span>

#include "core/index/code_table.h"
#include "core/index/index.h"
#include "core/metric/ranked.h"

namespace knn {

// The compact rows that a graph is built and walked on, one for each node: byte codes or floats. It only refers to
// them. Immutable.
class NodeTable {
 public:
  explicit NodeTable(const CodeTable& codes);
  // Each row is a whole number of cache lines.
  NodeTable(Norm norm, const Matrix& floats);

  size_t size() const { return size_; }
  size_t row_bytes() const { return rows_.stride * sizeof(uint32_t); }
  // What a length between two nodes must be raised to, to be their score; 0 if that is no length.
  int power() const { return by_products_ ? 0 : norm_ == Norm::kL1 ? 1 : 2; }

  // Under dot, the same table with nodes that see each other by their negated products.
  NodeTable ByProducts() const {
    NodeTable table = *this;
    table.by_products_ = true;
    return table;
  }

  // How a query sees the nodes, given its codes or its floats, whichever the table has. It refers to them.
  Sight SightOf(const CodeProbe& codes, const float* floats) const;
  // How a node sees the others: by their length from it, under dot too unless told otherwise. It refers to `room`.
  Sight SightOf(uint32_t node, Buffer<uint32_t>& room) const;
  // For codes under kL2 and kDot: the sight with its product along one axis scaled down. It refers to `room`.
  Sight Scale(Sight sight, size_t axis, float factor, Buffer<uint32_t>& room) const;

  void Prefetch(std::span<const uint32_t> nodes) const { knn::Prefetch(rows_, nodes); }
  // The scores stay valid until `room` is next used.
  std::span<const float> Score(const Sight& sight, std::span<const uint32_t> nodes, Buffer<float>& room) const {
    if (room.size() < nodes.size() + kBlockRows) room.resize(2 * (nodes.size() + kBlockRows));
    sight.kernel(rows_, nodes, sight, room.data());
    return std::span(room).first(nodes.size());
  }

 private:
  Norm norm_;
  const CodeKernels* kernels_;
  RowTable rows_;
  size_t size_;
  bool by_products_ = false;
};

}  // namespace knn
