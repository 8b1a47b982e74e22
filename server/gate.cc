#include "server/gate.h"

#include "core/data/status.h"

namespace knn {
namespace {

constexpr std::chrono::milliseconds kPoll{100};

}  // namespace

absl::Status Gate::Enter(const IsCancelled& is_cancelled) {
  std::unique_lock lock(mutex_);
  if (running_ < limits_.running) {
    ++running_;
    return absl::OkStatus();
  }
  if (queue_.size() >= limits_.waiting) {
    lock.unlock();
    return Error(absl::StatusCode::kResourceExhausted,
                 "the server is overloaded: {} {} are running and {} are waiting; try again later", limits_.running,
                 limits_.calls, limits_.waiting);
  }

  Waiter waiter;
  const auto place = queue_.insert(queue_.end(), &waiter);
  const Clock::time_point end = Clock::now() + limits_.patience;
  absl::Status status;
  while (status.ok() && !waiter.has_turn) {
    waiter.called.wait_for(lock, kPoll, [&] { return waiter.has_turn; });
    const bool is_late = !waiter.has_turn && Clock::now() >= end;
    lock.unlock();
    if (is_cancelled()) {
      status = absl::CancelledError("the call was cancelled while it waited");
    } else if (is_late) {
      status = Error(absl::StatusCode::kResourceExhausted,
                     "the server is overloaded: the call waited {} ms behind other {}; try again later",
                     limits_.patience.count(), limits_.calls);
    }
    lock.lock();
  }
  if (!waiter.has_turn) {
    queue_.erase(place);
  } else if (!status.ok()) {
    lock.unlock();
    Leave();
  }
  return status;
}

void Gate::Leave() {
  const std::lock_guard lock(mutex_);
  if (queue_.empty()) {
    --running_;
    return;
  }
  queue_.front()->has_turn = true;
  queue_.front()->called.notify_one();
  queue_.pop_front();
}

size_t Gate::waiting() const {
  const std::lock_guard lock(mutex_);
  return queue_.size();
}

}  // namespace knn
