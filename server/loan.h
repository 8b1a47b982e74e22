#pragma once

#include <atomic>
#include <cstddef>
#include <optional>
#include <string_view>

#include "core/collection/memory_budget.h"

namespace knn {

// The memory of a learning call. It is borrowed, so the call must end when a build or the process needs it.
class Loan {
 public:
  // For a method of LearningService on those points. The budget must outlive the loan.
  Loan(MemoryBudget* memory, std::string_view method, const Snapshot& snapshot);

  // An error if the call may not start.
  const absl::Status& status() const { return claim_.status(); }

  // Thread-safe, and stays true.
  bool IsCalledIn();
  bool was_called_in() const { return was_called_in_; }

 private:
  MemoryBudget& memory_;
  const absl::StatusOr<MemoryBudget::Claim> claim_;
  std::optional<size_t> grows_from_;  // The resident size at the start, if all since then may double at any moment.
  std::atomic<bool> was_called_in_ = false;
};

}  // namespace knn
