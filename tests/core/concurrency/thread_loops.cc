// The twin of core/parallel/parallel_for.cc on std::thread. It shares out every loop that it may.
#include <algorithm>
#include <thread>
#include <vector>

#include "core/parallel/cancellation.h"
#include "core/parallel/parallel_for.h"
#include "core/parallel/spare_core.h"

namespace knn {
namespace {

size_t thread_count = 3;

}  // namespace

void ParallelFor(size_t count, size_t grain, absl::FunctionRef<void(size_t, size_t)> body) {
  if (count == 0) return;
  const size_t parts = std::min(thread_count, (count - 1) / std::max<size_t>(grain, 1) + 1);
  SpreadCancellation(grain + 1, body, [&](LoopBody loop) {
    std::vector<std::jthread> threads;
    for (size_t i = 1; i < parts; ++i) threads.emplace_back(loop, count * i / parts, count * (i + 1) / parts);
    loop(0, count / parts);
  });
}

void RunInBackground(absl::FunctionRef<void()> work) { work(); }
void RunSparingACore(absl::FunctionRef<void()> work) { work(); }
void NoteQuery() {}

void SetThreadCount(size_t count) { thread_count = count; }
size_t ThreadCount() { return thread_count; }

}  // namespace knn
