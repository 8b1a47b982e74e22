// How long work on a cluster waits, and what it must see.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <string>

#include "absl/status/statusor.h"
#include "core/parallel/cancellation.h"
#include "server/cluster/token.h"

namespace knn::cluster {

using Clock = std::chrono::steady_clock;
using std::chrono_literals::operator""ms;
using std::chrono_literals::operator""s;

// One call, or one piece of upkeep. Only its const members are thread-safe.
struct Errand {
  // It ends a little before the caller's deadline, so that the caller hears why.
  static Errand Until(std::chrono::system_clock::time_point deadline, IsCancelled is_cancelled);

  // Notes a position that this errand wrote or waited for.
  void Reached(const std::string& key, uint64_t position);

  IsCancelled is_cancelled;
  Clock::time_point deadline = Clock::time_point::max();
  Clock::duration patience = 20s;  // With any one step. It outlasts an election in NATS.
  // While the node has no connection to NATS, a caller is better served by another node than by patience.
  std::function<bool()> is_cut_off = nullptr;
  Token needed = {};
  Token made = {};  // What the caller gets back.
};

// The time that one step of an errand may spend on waiting and trying again.
class Patience {
 public:
  explicit Patience(const Errand& errand) : Patience(errand, errand.patience) {}
  Patience(const Errand& errand, Clock::duration limit);

  // What is left, but no more than `most`.
  Clock::duration Left(Clock::duration most = 2s) const;
  // OK while there is time. Then CANCELLED, or UNAVAILABLE with the message of `why`.
  absl::Status Check(const absl::Status& why) const;
  // The same around a pause, which grows each time. An errand that is cut off gets only a moment of them.
  absl::Status Pause(const absl::Status& why);

  // Calls `attempt`, which returns a Status or a StatusOr, until it is not UNAVAILABLE.
  template <typename Attempt>
  auto Retry(Attempt attempt) -> decltype(attempt()) {
    while (true) {
      auto result = attempt();
      const absl::Status status = StatusOf(result);
      if (!absl::IsUnavailable(status)) return result;
      if (absl::Status over = Pause(status); !over.ok()) return over;
    }
  }

 private:
  static absl::Status StatusOf(const absl::Status& status) { return status; }
  template <typename T>
  static absl::Status StatusOf(const absl::StatusOr<T>& result) {
    return result.status();
  }

  const Errand& errand_;
  Clock::time_point start_ = Clock::now();
  Clock::time_point end_;
  Clock::duration pause_ = 2ms;
};

uint64_t RandomNumber();
// 16 hexadecimal digits.
std::string RandomName();

}  // namespace knn::cluster
