#include "core/parallel/parallel_for.h"

#include <oneapi/tbb/blocked_range.h>
#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/info.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <optional>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "core/parallel/cancellation.h"
#include "core/parallel/spare_core.h"

namespace knn {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::seconds kQueriesLinger{1};

size_t thread_count = 0;  // 0 until it is set.
// Set by queries, and turned into a time by whoever asks next.
std::atomic<bool> was_queried = false;
std::atomic<Clock::time_point> queries_until;
// Of the thread in RunSparingACore, while it is in no loop.
thread_local tbb::task_arena* narrow_arena = nullptr;

bool AreQueriesAbout() {
  if (was_queried.exchange(false)) queries_until = Clock::now() + kQueriesLinger;
  return Clock::now() < queries_until.load();
}

void Spread(size_t count, size_t grain, LoopBody body) {
  const auto loop = [&] {
    tbb::parallel_for(tbb::blocked_range<size_t>(0, count, std::max<size_t>(grain, 1)),
                      [body](const tbb::blocked_range<size_t>& range) { body(range.begin(), range.end()); });
  };
  if (narrow_arena == nullptr) return loop();
  tbb::task_arena* const narrow = std::exchange(narrow_arena, nullptr);
  const absl::Cleanup restore = [narrow] { narrow_arena = narrow; };
  AreQueriesAbout() ? narrow->execute(loop) : loop();
}

}  // namespace

void ParallelFor(size_t count, size_t grain, absl::FunctionRef<void(size_t, size_t)> body) {
  if (count == 0) return;
  if (count <= grain) return body(0, count);
  // A body sets itself up for each range, so the slices are few and long.
  SpreadCancellation(std::max(16 * (grain + 1), count / 256), body, [&](LoopBody part) { Spread(count, grain, part); });
}

void NoteQuery() {
  if (!was_queried.load(std::memory_order_relaxed)) was_queried = true;
}

void RunSparingACore(absl::FunctionRef<void()> work) {
  tbb::task_arena narrow(static_cast<int>(std::max<size_t>(ThreadCount(), 2) - 1), 1, tbb::task_arena::priority::low);
  was_queried = false;  // That may have been long ago.
  RunInBackground([&] {
    narrow_arena = &narrow;
    const absl::Cleanup restore = [] { narrow_arena = nullptr; };
    work();
  });
}

void RunInBackground(absl::FunctionRef<void()> work) {
  tbb::task_arena arena(tbb::task_arena::automatic, 1, tbb::task_arena::priority::low);
  arena.execute(work);
}

void SetThreadCount(size_t count) {
  static std::optional<tbb::global_control> control;
  control.emplace(tbb::global_control::max_allowed_parallelism, count);
  thread_count = count;
}

size_t ThreadCount() {
  static const size_t kCores = tbb::info::default_concurrency();
  return thread_count == 0 ? kCores : std::min(thread_count, kCores);
}

}  // namespace knn
