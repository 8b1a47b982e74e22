#pragma once

#include <memory>
#include <utility>

#include "core/collection/memory_budget.h"
#include "core/collection/state.h"

namespace knn {

// The memory and the first build of a collection that does not exist yet. For one thread.
class Nursery {
 public:
  // `memory` is as in CollectionOptions.
  Nursery(MemoryBudget* memory, IsCancelled is_cancelled) : account_(memory), is_cancelled_(std::move(is_cancelled)) {}

  // Makes room for all that the collection holds so far, or refuses it.
  absl::Status Admit(Footprint footprint);
  // Waits until the build fits, and builds what `read` then gives.
  absl::StatusOr<State> Build(const std::shared_ptr<const Schema>& schema,
                              absl::FunctionRef<absl::StatusOr<Ledger::Contents>()> read);

 private:
  MemoryBudget::Account account_;
  IsCancelled is_cancelled_;
};

}  // namespace knn
