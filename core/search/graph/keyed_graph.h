#pragma once

#include <cstdint>
#include <vector>

#include "core/index/graph/links.h"

namespace knn {

// A graph whose nodes are known by their points' raw features, so that it outlasts any numbering and any fit.
struct KeyedGraph {
  void Transfer(auto& archive) { archive(keys, layers, build_width, fresh_closeness); }
  size_t bytes() const {
    size_t total = BytesOf(keys);
    for (const Links& links : layers) total += links.bytes();
    return total;
  }

  Buffer<uint64_t> keys;  // For each node, a hash of those.
  // The first links nodes that are near. Under dot a second links those with great products, as they lie far apart
  // where lengths vary.
  std::vector<Links> layers;
  uint32_t build_width = 0;
  // The share of their nearest neighbours that nodes linked to, when it was last built from nothing.
  float fresh_closeness = 0;
};

}  // namespace knn
