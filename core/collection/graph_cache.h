#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "core/search/graph/keyed_graph.h"
#include "core/search/snapshot.h"
#include "core/store/store.h"

namespace knn {

// The bytes of a cached graph. They carry no promise from one build or machine to the next.
std::string EncodeGraph(const KeyedGraph& graph);
// Nothing, unless they are whole and in this build's format.
std::optional<KeyedGraph> DecodeGraph(std::string_view bytes);

// Keeps a collection's largest graph in its database's cache, so that the next start need only extend it. Thread-safe.
class GraphCache {
 public:
  explicit GraphCache(std::unique_ptr<Cache> cache) : cache_(std::move(cache)) {}

  std::optional<KeyedGraph> Read();
  // Writes the snapshot's largest graph, unless that has been done, or empties the cache if there is none.
  absl::Status Update(const Snapshot& snapshot);
  // Notes that the cache holds that graph already.
  void Assume(const Snapshot& snapshot);

 private:
  std::mutex mutex_;  // Guards the rest.
  std::unique_ptr<Cache> cache_;
  std::weak_ptr<const KeyedGraph> held_;
  bool is_empty_ = true;
};

}  // namespace knn
