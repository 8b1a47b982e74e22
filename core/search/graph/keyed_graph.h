#pragma once

#include <cstdint>

#include "core/index/graph/links.h"

namespace knn {

// A graph whose nodes are known by their points' raw features, so that it outlasts any numbering and any fit.
struct KeyedGraph {
  bool operator==(const KeyedGraph&) const = default;
  size_t bytes() const { return BytesOf(keys) + links.bytes(); }

  Buffer<uint64_t> keys;  // For each node, a hash of those.
  Links links;
  uint32_t build_width = 0;
  // The share of their nearest neighbours that nodes linked to, when it was last built from nothing.
  float fresh_closeness = 0;
};

}  // namespace knn
