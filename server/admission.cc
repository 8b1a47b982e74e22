#include "server/admission.h"

#include <algorithm>
#include <utility>

#include "core/data/status.h"
#include "knn/v1/limits.h"

namespace knn {
namespace {

using std::chrono::minutes;
using std::chrono::seconds;

// These threads are kept for taking new calls, and for refusing them.
constexpr size_t kSpareThreads = 128;
// Unread replies may take this part of the memory limit, on streams and again off them.
constexpr size_t kUnreadPart = 32;
constexpr minutes kIdleLimit{10};

}  // namespace

// Queries use the processors, so few run at once. Writes mostly wait for a sync, which they share.
Admission::Admission(size_t threads, MemoryBudget* memory)
    : memory_(*memory),
      gates_{{{{"queries", std::clamp<size_t>(2 * threads, 8, 64), 256, seconds(2)}},
              {{"batches", std::clamp<size_t>(threads, 4, 32), 64, minutes(10)}},
              {{"writes", 64, 64, minutes(10)}},
              {{"waits", 64, 64, minutes(10)}},
              {{"controls", 16, 48, minutes(10)}}}},
      streams_({.seats = limits::kOpenStreams,
                .unread_bytes = memory->limit() / kUnreadPart,
                .grace = seconds(5),
                .idle = kIdleLimit}),
      calls_({.seats = limits::kConcurrentCalls - kSpareThreads,
              .unread_bytes = memory->limit() / kUnreadPart,
              .grace = seconds(1),
              .idle = kIdleLimit}) {}

absl::StatusOr<Admission::Pass> Admission::Admit(Lane lane, size_t request_bytes, const IsCancelled& is_cancelled) {
  // A page of points waits for no build, and must be readable when there is no room for one.
  KNN_ASSIGN_OR_RETURN(MemoryBudget::Claim request,
                       lane == Lane::kQuery ? memory_.Borrow(request_bytes) : memory_.Reserve(request_bytes));
  Gate& gate = gates_[static_cast<size_t>(lane)];
  KNN_RETURN_IF_ERROR(gate.Enter(is_cancelled));
  return Pass{.request = std::move(request), .turn = {&gate, [](Gate* entered) { entered->Leave(); }}};
}

}  // namespace knn
