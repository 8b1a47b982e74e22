#include "core/collection/nursery.h"

#include <optional>

#include "core/data/status.h"
#include "core/parallel/parallel_for.h"

namespace knn {

absl::Status Nursery::Admit(Footprint footprint) {
  KNN_ASSIGN_OR_RETURN(const MemoryBudget::Claim growth, account_.GrowTo(footprint));
  account_.Set(footprint);
  return absl::OkStatus();
}

absl::StatusOr<State> Nursery::Build(const std::shared_ptr<const Schema>& schema,
                                     absl::FunctionRef<absl::StatusOr<Ledger::Contents>()> read) {
  std::optional<State> state;
  if (const std::optional<MemoryBudget::Claim> room = account_.AwaitBuild(is_cancelled_)) {
    KNN_ASSIGN_OR_RETURN(Ledger::Contents contents, read());
    RunInBackground(
        [&] { RunUnlessCancelled(is_cancelled_, [&] { state = State::Of(schema, std::move(contents)); }); });
  }
  if (!state) return absl::CancelledError("the call was cancelled");
  return *std::move(state);
}

}  // namespace knn
