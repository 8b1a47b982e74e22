// The one place where work is spread over threads.
#pragma once

#include <cstddef>

#include "absl/functional/function_ref.h"

namespace knn {

// Calls `body(begin, end)` on disjoint ranges that cover [0, count), and returns when all are done. Ranges hold about
// `grain` items or more, and a loop of no more than that runs on the calling thread. Loops may nest.
void ParallelFor(size_t count, size_t grain, absl::FunctionRef<void(size_t, size_t)> body);

// Runs `work` on the calling thread, with its parallel loops yielding the worker threads to all others.
void RunInBackground(absl::FunctionRef<void()> work);

// Caps the threads that one parallel loop uses, for the whole process. Not thread-safe.
void SetThreadCount(size_t count);
size_t ThreadCount();

}  // namespace knn
