#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "core/search/snapshot.h"
#include "core/store/store.h"

namespace knn {

// Keeps the indexes of a collection's sealed segments in its database's cache, so that a start need not build them.
// Thread-safe.
class IndexCache {
 public:
  explicit IndexCache(std::unique_ptr<Cache> cache) : cache_(std::move(cache)) {}

  // A snapshot of the points, which are in id order, with all the cached indexes that are still of use.
  Snapshot Restore(std::shared_ptr<const Space> space, Points points);
  // Whether Update would write nothing.
  bool Covers(const Snapshot& snapshot);
  // Makes the cache hold just the snapshot's indexes.
  absl::Status Update(const Snapshot& snapshot);

 private:
  std::mutex mutex_;  // Guards the rest.
  std::unique_ptr<Cache> cache_;
  std::map<std::string, std::weak_ptr<const Segment>> held_;  // By the names of their entries.
};

}  // namespace knn
