#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <thread>

#include "core/collection/journal.h"
#include "core/collection/options.h"
#include "core/collection/workshop.h"

namespace knn {

// The thread that runs a collection's builds when they are due, and the waits on it. Thread-safe.
class Builder {
 public:
  // The journal and the workshop must outlive the builder.
  Builder(const Journal* journal, Workshop* workshop, const CollectionOptions& options);
  // Cancels a running build.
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

  const Journal& journal_;
  Workshop& workshop_;
  const CollectionOptions options_;

  std::mutex mutex_;  // Guards everything below.
  std::condition_variable work_;
  std::condition_variable built_;
  std::atomic<bool> stopping_ = false;  // A build reads it without the lock.
  bool wanted_ = false;                 // A caller waits for a settling build that has not started.
  uint64_t settled_sequence_ = 0;
  Clock::time_point last_write_ = Clock::now();
  Clock::time_point rest_until_;  // No pause starts a build before this.
  std::thread thread_;
};

}  // namespace knn
