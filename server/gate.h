#pragma once

#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <list>
#include <mutex>
#include <string_view>

#include "absl/status/status.h"
#include "core/parallel/cancellation.h"

namespace knn {

// Lets a number of calls run at once, and has a number more wait in the order that they came. Thread-safe.
class Gate {
 public:
  using Clock = std::chrono::steady_clock;

  struct Limits {
    std::string_view calls;  // What they are, in the plural.
    size_t running;
    size_t waiting;
    std::chrono::milliseconds patience;  // The longest wait.
  };

  Gate(const Limits& limits) : limits_(limits) {}  // NOLINT(google-explicit-constructor): for arrays of gates.

  // RESOURCE_EXHAUSTED if the queue is full or the wait too long, or CANCELLED. After OK, call Leave.
  absl::Status Enter(const IsCancelled& is_cancelled);
  void Leave();

  const Limits& limits() const { return limits_; }
  size_t waiting() const;

 private:
  struct Waiter {
    std::condition_variable called;
    bool has_turn = false;
  };

  const Limits limits_;
  mutable std::mutex mutex_;  // Guards the rest, and the waiters.
  size_t running_ = 0;
  std::list<Waiter*> queue_;
};

}  // namespace knn
