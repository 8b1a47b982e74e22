#pragma once

#include <condition_variable>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>

#include "core/collection/journal.h"
#include "core/collection/memory_budget.h"

namespace knn {

// Puts a journal's writes and builds under the memory budget. Each call is the journal's own, but it is refused if
// what it leads to would not fit, and a build waits for its turn and its room. A build stops, waiting or running, once
// it is cancelled or the journal is closed. A write never does. Thread-safe.
class Workshop {
 public:
  // The journal must outlive the workshop. `memory` is as in CollectionOptions.
  Workshop(Journal* journal, MemoryBudget* memory);

  absl::StatusOr<store::v1::Receipt> Commit(Write write);
  std::optional<uint64_t> Build(absl::FunctionRef<std::optional<BuildPlan>(const State&)> plan,
                                const IsCancelled& is_cancelled);
  absl::Status Alter(const v1::UpdateCollectionRequest& request, const IsCancelled& is_cancelled);
  absl::Status ReplaceFit(const Schema& made_under, const v1::Fit& fit, const IsCancelled& is_cancelled);
  void EaseRestart(const IsCancelled& is_cancelled);

  // A replica cannot refuse what is in its log. So these two only say beforehand whether there is room,
  absl::Status Admit(const Write& write);
  absl::Status Admit(const std::shared_ptr<const Schema>& schema, const v1::Fit& fit);
  // and these two only keep count.
  absl::StatusOr<Journal::Outcomes> Follow(std::vector<Write> writes, const store::v1::LogPlace& place);
  absl::Status Adopt(const std::shared_ptr<const Schema>& schema, const v1::Fit& fit, const store::v1::LogPlace& place,
                     const IsCancelled& is_cancelled);

 private:
  // Settings that are being built.
  struct Target {
    std::shared_ptr<const Schema> schema;
    size_t components = 0;
  };
  using Aim = absl::FunctionRef<absl::StatusOr<std::optional<Target>>(const Snapshot&)>;

  // For a build that keeps the settings.
  absl::Status Run(const IsCancelled& is_cancelled, absl::FunctionRef<absl::Status(const IsCancelled&)> build);
  // `aim` gives the settings that `build` moves to, if they are new.
  absl::Status Run(Aim aim, const IsCancelled& is_cancelled, absl::FunctionRef<absl::Status(const IsCancelled&)> build);
  // Claims what the points lack under the present settings and the target, with those of a write if there is one.
  absl::StatusOr<MemoryBudget::Claim> Grow(const Write* write);
  // Tells the account how things now stand.
  void Recount();
  // Needs mutex_.
  Footprint FootprintOf(const Census& census) const;

  Journal& journal_;
  MemoryBudget::Account account_;

  std::mutex mutex_;  // Guards the rest, and keeps the account's changes in order.
  std::condition_variable turn_ended_;
  bool is_building_ = false;
  std::optional<Target> target_;
};

}  // namespace knn
