#include "core/parallel/parallel_for.h"

#include <oneapi/tbb/blocked_range.h>
#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/info.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include <algorithm>
#include <optional>

namespace knn {
namespace {

size_t thread_count = 0;  // 0 until it is set.

}  // namespace

void ParallelFor(size_t count, size_t grain, absl::FunctionRef<void(size_t, size_t)> body) {
  if (count == 0) return;
  if (count <= grain) return body(0, count);
  tbb::parallel_for(tbb::blocked_range<size_t>(0, count, std::max<size_t>(grain, 1)),
                    [body](const tbb::blocked_range<size_t>& range) { body(range.begin(), range.end()); });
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
