#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <mutex>
#include <thread>

#include "core/collection/journal.h"
#include "core/collection/options.h"

namespace knn {

// Returns true once the caller has given up on a call.
using IsCancelled = std::function<bool()>;

// The thread that runs a collection's builds when they are due, and the waits on it. Thread-safe.
class Builder {
 public:
  // The journal must outlive the builder.
  Builder(Journal* journal, const CollectionOptions& options);
  // Waits for a running build.
  ~Builder();

  // Call after each write.
  void NoteWrite();

  // Each returns false if the wait was cancelled.
  // Waits while the tail is too far ahead of the builds.
  bool WaitForRoom(const IsCancelled& is_cancelled);
  // Starts settling the writes so far, and waits for that.
  bool WaitUntilSettled(const IsCancelled& is_cancelled);

 private:
  using Clock = std::chrono::steady_clock;

  void Run();
  bool Wait(std::unique_lock<std::mutex>& lock, const IsCancelled& is_cancelled, absl::FunctionRef<bool()> is_done);

  Journal& journal_;
  const CollectionOptions options_;

  std::mutex mutex_;  // Guards everything below.
  std::condition_variable work_;
  std::condition_variable built_;
  bool stopping_ = false;
  bool wanted_ = false;  // A caller waits for a settling build that has not started.
  uint64_t settled_sequence_ = 0;
  Clock::time_point last_write_ = Clock::now();
  Clock::time_point rest_until_;  // No pause starts a build before this.
  std::thread thread_;
};

}  // namespace knn
