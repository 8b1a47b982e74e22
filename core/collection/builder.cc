#include "core/collection/builder.h"

#include <algorithm>
#include <utility>

#include "core/data/allocator.h"
#include "core/parallel/parallel_for.h"
#include "core/parallel/spare_core.h"

namespace knn {
namespace {

constexpr std::chrono::milliseconds kCancellationPoll{20};
constexpr std::chrono::milliseconds kLargeBuild{100};

}  // namespace

Builder::Builder(const Journal* journal, Workshop* workshop, const CollectionOptions& options)
    : journal_(*journal), workshop_(*workshop), options_(options), thread_([this] { Run(); }) {}

Builder::~Builder() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  work_.notify_one();
  thread_.join();
}

void Builder::NoteWrite() {
  {
    const std::lock_guard lock(mutex_);
    last_write_ = Clock::now();
  }
  work_.notify_one();
}

bool Builder::WaitForRoom(const IsCancelled& is_cancelled) {
  std::unique_lock lock(mutex_);
  if (!journal_.state()->has_long_tail(options_)) return true;
  // It may be a query that has made it too long, and those wake nobody.
  work_.notify_one();
  return Wait(lock, is_cancelled, [&] { return !journal_.state()->has_long_tail(options_); });
}

bool Builder::WaitUntilSettled(const IsCancelled& is_cancelled) {
  std::shared_ptr<const State> state = journal_.state();
  if (state->is_settled()) return true;
  // What the build replaces is freed before it trims the heap.
  const uint64_t sequence = std::exchange(state, nullptr)->sequence;
  std::unique_lock lock(mutex_);
  wanted_ = true;
  work_.notify_one();
  return Wait(lock, is_cancelled, [&] { return settled_sequence_ >= sequence; });
}

bool Builder::Wait(std::unique_lock<std::mutex>& lock, const IsCancelled& is_cancelled,
                   absl::FunctionRef<bool()> is_done) {
  while (!built_.wait_for(lock, kCancellationPoll, [&] { return stopping_ || is_done(); })) {
    lock.unlock();
    if (is_cancelled && is_cancelled()) return false;
    lock.lock();
  }
  return true;
}

void Builder::Run() {
  std::unique_lock lock(mutex_);
  bool may_cache = true;
  bool owes_trim = false;
  while (!stopping_) {
    std::shared_ptr<const State> state = journal_.state();
    const bool settled = state->is_settled();
    const bool upkeep = state->PlanUpkeep(options_).has_value();
    state.reset();
    const Clock::time_point start = Clock::now();
    const Clock::time_point paused_at = std::max(last_write_ + options_.pause, rest_until_);
    const bool wanted = std::exchange(wanted_, false);
    const bool paused = !wanted && !settled && start >= paused_at;
    if (!wanted && !paused && !upkeep) {
      // Only now, as under a stream of writes most indexes are replaced at once.
      if (std::exchange(may_cache, false)) {
        lock.unlock();
        RunInBackground([&] { workshop_.EaseRestart([&] { return stopping_.load(); }); });
        if (std::exchange(owes_trim, false)) ReleaseFreeMemory();
        lock.lock();
        continue;
      }
      if (settled) {
        work_.wait(lock);
      } else {
        work_.wait_until(lock, paused_at);
      }
      // A call may have done a build of its own.
      may_cache = journal_.state()->is_settled();
      continue;
    }

    lock.unlock();
    const bool settling = wanted || paused;
    std::optional<uint64_t> sequence;
    // A build that nobody waits for leaves a core to queries.
    (wanted ? RunInBackground : RunSparingACore)([&] {
      sequence =
          workshop_.Build([&](const State& now) { return settling ? now.PlanSettling() : now.PlanUpkeep(options_); },
                          [&] { return stopping_.load(); });
    });
    const Clock::time_point end = Clock::now();
    owes_trim = settling && end - start > kLargeBuild;
    if (owes_trim) ReleaseFreeMemory();
    lock.lock();
    may_cache = true;
    if (!sequence) stopping_ = true;
    if (sequence && settling) settled_sequence_ = *sequence;
    if (paused) rest_until_ = end + kRestPerWork * (end - start);
    built_.notify_all();
  }
}

}  // namespace knn
