#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

#include "core/data/buffer.h"

namespace knn {

// Each node's links to others, in a fixed number of slots. Those after its last link hold the node itself. The links of
// different nodes can be set at once.
class Links {
 public:
  Links(size_t nodes, size_t degree) : degree_(degree), slots_(nodes * degree) {
    for (uint32_t node = 0; node < nodes; ++node) Set(node, {});
  }

  size_t size() const { return slots_.size() / degree_; }
  size_t degree() const { return degree_; }
  size_t bytes() const { return BytesOf(slots_); }

  std::span<const uint32_t> slots(uint32_t node) const { return {&slots_[node * degree_], degree_}; }
  std::span<const uint32_t> of(uint32_t node) const {
    return slots(node).first(degree_ - std::ranges::count(slots(node), node));
  }

  // Up to degree() other nodes.
  void Set(uint32_t node, std::span<const uint32_t> links) {
    std::fill_n(std::ranges::copy(links, &slots_[node * degree_]).out, degree_ - links.size(), node);
  }

  Links() = default;
  void Transfer(auto& archive) { archive(degree_, slots_); }

 private:
  size_t degree_;
  Buffer<uint32_t> slots_;
};

}  // namespace knn
