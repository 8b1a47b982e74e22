#include "core/parallel/cancellation.h"

#include <algorithm>
#include <atomic>
#include <utility>

#include "absl/cleanup/cleanup.h"

namespace knn {
namespace {

constexpr uint64_t kStepsPerPoll = uint64_t{1} << 19;

struct Stopped {};

struct Scope {
  const IsCancelled& is_cancelled;
  std::atomic<bool> has_stopped = false;
};

thread_local Scope* current = nullptr;
thread_local uint64_t unpolled_steps = 0;

template <typename Work>
bool RunIn(Scope* scope, Work work) {
  const absl::Cleanup restore = [outer = std::exchange(current, scope)] { current = outer; };
  try {
    work();
    return true;
  } catch (const Stopped&) {
    return false;
  }
}

}  // namespace

bool RunUnlessCancelled(const IsCancelled& is_cancelled, absl::FunctionRef<void()> work) {
  Scope scope{.is_cancelled = is_cancelled};
  return RunIn(is_cancelled ? &scope : nullptr, work);
}

void StopIfCancelled() {
  if (current == nullptr || !(current->has_stopped || current->is_cancelled())) return;
  current->has_stopped = true;
  throw Stopped();  // NOLINT(hicpp-exception-baseclass): no handler of errors may take it for one.
}

void StopIfCancelled(uint64_t steps) {
  unpolled_steps += steps;
  if (unpolled_steps < kStepsPerPoll) return;
  unpolled_steps = 0;
  StopIfCancelled();
}

// oneTBB must not see the exception: it would let the nested loops of other threads return half done.
void SpreadCancellation(size_t slice, LoopBody body, absl::FunctionRef<void(LoopBody)> spread) {
  Scope* const scope = current;
  spread([&](size_t begin, size_t end) {
    if (scope != nullptr && scope->has_stopped) return;
    RunIn(scope, [&] {
      if (scope == nullptr) return body(begin, end);
      for (size_t first = begin; first < end; first += slice) {
        StopIfCancelled();
        body(first, std::min(first + slice, end));
      }
    });
  });
  if (scope != nullptr && scope->has_stopped) StopIfCancelled();
}

}  // namespace knn
