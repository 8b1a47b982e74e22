#include "core/collection/builder.h"

#include <algorithm>
#include <utility>

#include "core/data/allocator.h"
#include "core/parallel/parallel_for.h"

namespace knn {
namespace {

constexpr std::chrono::milliseconds kCancellationPoll{20};
constexpr std::chrono::milliseconds kLargeBuild{100};
// Builds that nobody asked for take at most a tenth of the time.
constexpr int kRestPerWork = 9;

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
  return Wait(lock, is_cancelled, [&] {
    const std::shared_ptr<const State> state = journal_.state();
    const size_t most = std::max(options_.stall_values / state->snapshot.row_values(), 8 * options_.seal_rows);
    return state->snapshot.tail_size() < most;
  });
}

bool Builder::WaitUntilSettled(const IsCancelled& is_cancelled) {
  const std::shared_ptr<const State> state = journal_.state();
  if (state->is_settled()) return true;
  std::unique_lock lock(mutex_);
  wanted_ = true;
  work_.notify_one();
  return Wait(lock, is_cancelled, [&] { return settled_sequence_ >= state->sequence; });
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
        RunInBackground([&] { workshop_.CacheIndexes([&] { return stopping_.load(); }); });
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
    RunInBackground([&] {
      sequence =
          workshop_.Build([&](const State& now) { return settling ? now.PlanSettling() : now.PlanUpkeep(options_); },
                          [&] { return stopping_.load(); });
    });
    const Clock::time_point end = Clock::now();
    if (settling && end - start > kLargeBuild) ReleaseFreeMemory();
    lock.lock();
    may_cache = true;
    if (!sequence) stopping_ = true;
    if (sequence && settling) settled_sequence_ = *sequence;
    if (paused) rest_until_ = end + kRestPerWork * (end - start);
    built_.notify_all();
  }
}

}  // namespace knn
