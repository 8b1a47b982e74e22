#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <span>

#include "absl/status/statusor.h"
#include "core/collection/memory_budget.h"
#include "server/gate.h"
#include "server/seat_table.h"

namespace knn {

// Each kind of call has its own queue, so that a flood of one kind leaves threads for the others.
enum class Lane {
  kQuery,    // One query, or a page of points.
  kBatch,    // A batch of queries.
  kWrite,    // Upserts and updates.
  kBuild,    // Whatever waits for a build.
  kControl,  // Deletes and the catalogue, which are how a full server is relieved.
};

// What calls compete for: turns, threads and memory. Thread-safe.
class Admission {
 public:
  // A call's turn, and the memory of its request, for as long as this lives.
  struct Pass {
    MemoryBudget::Claim request;
    std::unique_ptr<Gate, void (*)(Gate*)> turn;
  };

  // For a server with so many threads for its loops. The budget must outlive this.
  Admission(size_t threads, MemoryBudget* memory);

  // Waits in the lane, holding `request_bytes` of the budget. Fails as Gate and MemoryBudget do.
  absl::StatusOr<Pass> Admit(Lane lane, size_t request_bytes, const IsCancelled& is_cancelled);

  MemoryBudget& memory() const { return memory_; }
  std::span<const Gate> gates() const { return gates_; }
  SeatTable& streams() { return streams_; }
  // Every call that holds a thread, from its arrival until its reply has gone.
  SeatTable& calls() { return calls_; }

 private:
  MemoryBudget& memory_;
  std::array<Gate, 5> gates_;  // By lane.
  SeatTable streams_;
  SeatTable calls_;
};

}  // namespace knn
