// Stopping work that nobody wants any more. Builds and scans are pure functions of immutable data, so they are simply
// unwound, by an exception that never gets past RunUnlessCancelled.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>

#include "absl/functional/function_ref.h"

namespace knn {

// Returns true once the caller has given up on a call. It is asked often and from any thread.
using IsCancelled = std::function<bool()>;

// Runs `work`, and returns false if `is_cancelled` stopped it, which any ParallelFor or StopIfCancelled within it may
// do. Only the innermost call counts, so with an empty `is_cancelled` the work always runs to its end.
bool RunUnlessCancelled(const IsCancelled& is_cancelled, absl::FunctionRef<void()> work);

void StopIfCancelled();
// For inner loops: it asks only once the thread has taken about a millisecond's `steps`, as Effort counts them.
void StopIfCancelled(uint64_t steps);

// For ParallelFor: has `spread` run a form of `body` that takes this thread's cancellation to whichever thread runs it,
// and asks for that before each `slice` items.
using LoopBody = absl::FunctionRef<void(size_t, size_t)>;
void SpreadCancellation(size_t slice, LoopBody body, absl::FunctionRef<void(LoopBody)> spread);

}  // namespace knn
