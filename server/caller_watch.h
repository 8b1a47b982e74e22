#pragma once

#include <grpcpp/server_context.h>

#include <atomic>
#include <chrono>
#include <mutex>

namespace knn {

// Whether a caller has given up. Work asks all the time and from several threads, and gRPC is slow to say, so one of
// them asks it once in a while. Thread-safe.
class CallerWatch {
 public:
  using Clock = std::chrono::steady_clock;

  // The context must outlive the watch.
  CallerWatch(const grpc::ServerContext* context, Clock::time_point start)
      : context_(*context), next_poll_(start + kPoll) {}

  bool IsPastDeadline() const { return context_.deadline() <= std::chrono::system_clock::now(); }

  bool HasGivenUp() {
    if (!has_given_up_ && Clock::now() >= next_poll_.load()) {
      const std::unique_lock lock(polling_, std::try_to_lock);
      if (lock && (IsPastDeadline() || context_.IsCancelled())) has_given_up_ = true;
      next_poll_ = Clock::now() + kPoll;
    }
    return has_given_up_;
  }

 private:
  static constexpr std::chrono::milliseconds kPoll{1};

  const grpc::ServerContext& context_;
  std::mutex polling_;  // Held to ask the context.
  std::atomic<Clock::time_point> next_poll_;
  std::atomic<bool> has_given_up_ = false;
};

}  // namespace knn
