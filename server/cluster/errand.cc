#include "server/cluster/errand.h"

#include <algorithm>
#include <random>
#include <thread>
#include <utility>

#include "core/data/status.h"

namespace knn::cluster {
namespace {

// Time to move to another NATS server.
constexpr Clock::duration kReconnection = 2s;

}  // namespace

Errand Errand::Until(std::chrono::system_clock::time_point deadline, IsCancelled is_cancelled) {
  Errand errand{.is_cancelled = std::move(is_cancelled)};
  if (deadline == std::chrono::system_clock::time_point::max()) return errand;
  const Clock::duration left = deadline - std::chrono::system_clock::now();
  errand.deadline = Clock::now() + left - std::min<Clock::duration>(left / 10, 250ms);
  return errand;
}

void Errand::Reached(const std::string& key, uint64_t position) {
  needed.Raise(key, position);
  made.Raise(key, position);
}

Patience::Patience(const Errand& errand, Clock::duration limit)
    : errand_(errand), end_(std::min(errand.deadline, start_ + limit)) {}

Clock::duration Patience::Left(Clock::duration most) const {
  return std::clamp<Clock::duration>(end_ - Clock::now(), 1ms, most);
}

absl::Status Patience::Check(const absl::Status& why) const {
  if (errand_.is_cancelled()) return absl::CancelledError("the call was cancelled");
  return Clock::now() < end_ ? absl::OkStatus() : absl::UnavailableError(why.message());
}

absl::Status Patience::Pause(const absl::Status& why) {
  KNN_RETURN_IF_ERROR(Check(why));
  if (errand_.is_cut_off && Clock::now() - start_ > kReconnection && errand_.is_cut_off()) {
    return absl::UnavailableError(why.message());
  }
  std::this_thread::sleep_for(Left(pause_));
  pause_ = std::min<Clock::duration>(2 * pause_, 100ms);
  return Check(why);
}

uint64_t RandomNumber() {
  thread_local std::random_device random;
  return uint64_t{random()} << 32 | random();
}

std::string RandomName() { return fmt::format("{:016x}", RandomNumber()); }

}  // namespace knn::cluster
