#pragma once

#include <chrono>
#include <cstddef>
#include <string>

#include "absl/status/status.h"

namespace knn {

class MemoryBudget;

// Hears of a collection's work, for metrics and logs. Called from any thread, and must not call back.
class Observer {
 public:
  using Seconds = std::chrono::duration<double>;

  virtual ~Observer() = default;

  // A collection has come to exist, or ceased to. These two are never called at once.
  virtual void OnOpen(const std::string& /*collection*/) {}
  virtual void OnDrop(const std::string& /*collection*/) {}
  virtual void OnSync(Seconds /*took*/) {}
  virtual void OnBuild(const std::string& /*collection*/, size_t /*points*/, bool /*refitted*/, Seconds /*took*/) {}
  // A failure of storage.
  virtual void OnError(const std::string& /*collection*/, const absl::Status& /*error*/) {}
};

// Builds that nobody asked for take at most a tenth of the time.
inline constexpr int kRestPerWork = 9;

// When collections build. The defaults suit a server; tests shrink them to reach every path with few points.
struct CollectionOptions {
  // The tail is sealed at this many rows.
  size_t seal_rows = 2048;
  // While no query has searched it, the tail is left to grow to this many pieces, and writers wait at twice as many.
  size_t idle_pieces = 64;
  // Writers wait for the builder while the tail has this many values, and at least 8 times seal_rows rows.
  size_t stall_values = size_t{1} << 22;
  // Up to this many cells, the first query after a write refits.
  size_t small_cells = 100'000;
  // Writes have paused after this long.
  std::chrono::milliseconds pause{2000};
  // Without a thread of its own, a collection builds only when a call waits for it or calls Maintain.
  bool background = true;
  // What they all share, which must outlive them, or null for no limit.
  MemoryBudget* memory = nullptr;
};

}  // namespace knn
