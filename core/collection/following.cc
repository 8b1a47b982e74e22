// What a journal does as a replica of a shard, whose writes and settings all come from the shard's log.
#include <utility>

#include "core/collection/journal.h"
#include "core/data/status.h"

namespace knn {

absl::Status Journal::CheckInStep() {
  KNN_RETURN_IF_ERROR(CheckOpen());
  if (!unsure_) return absl::OkStatus();
  const uint64_t position = state()->place.position();
  KNN_RETURN_IF_ERROR(Recover());
  if (state()->place.position() == position) return absl::OkStatus();
  return absl::UnavailableError("records that had seemed to fail were stored after all");
}

// NOLINTNEXTLINE(bugprone-exception-escape)
absl::StatusOr<Journal::Outcomes> Journal::Follow(std::vector<Write> writes,
                                                  const store::v1::LogPlace& place) noexcept {
  const std::lock_guard write_lock(write_mutex_);
  KNN_RETURN_IF_ERROR(CheckInStep());
  State next = *state();
  std::vector<Record> records;
  Outcomes outcomes;
  for (Write& write : writes) {
    // A failure of this disk must not pass for an outcome, which every replica shares.
    KNN_ASSIGN_OR_RETURN(const std::optional<store::v1::Receipt> earlier, FindEarlier(write, records, TimeOf(place)));
    outcomes.push_back(Stage(write, earlier, next, records));
  }
  next.place = place;
  KNN_RETURN_IF_ERROR(Store(std::move(records), std::move(next), TimeOf(place)));
  return outcomes;
}

absl::Status Journal::Rehearse(Write write) {
  const std::lock_guard write_lock(write_mutex_);
  KNN_RETURN_IF_ERROR(CheckOpen());
  State next = *state();
  std::vector<Record> records;
  KNN_ASSIGN_OR_RETURN(const std::optional<store::v1::Receipt> earlier,
                       FindEarlier(write, records, TimeOf(next.place)));
  return Stage(write, earlier, next, records).status();
}

absl::Status Journal::Adopt(const std::shared_ptr<const Schema>& schema, const v1::Fit& fit,
                            const store::v1::LogPlace& place, const IsCancelled& is_cancelled) {
  const std::lock_guard build_lock(build_mutex_);
  std::unique_lock write_lock(write_mutex_);
  KNN_RETURN_IF_ERROR(CheckInStep());
  State next = *state();
  write_lock.unlock();

  const auto start = std::chrono::steady_clock::now();
  const bool is_refit = fit.version() != next.snapshot.space().fit().version();
  if (!RunUnlessCancelled(is_cancelled, [&] { next.Adopt(schema, fit); }))
    return absl::CancelledError("the change was cancelled");
  next.place = place;
  write_lock.lock();
  KNN_RETURN_IF_ERROR(CheckOpen());
  return StoreSettings(std::move(next), is_refit, start);
}

absl::StatusOr<std::shared_ptr<const State>> Journal::StateWithReceipts(Batch& receipts) {
  const std::lock_guard write_lock(write_mutex_);
  KNN_RETURN_IF_ERROR(CheckOpen());
  if (unsure_) return absl::UnavailableError("its last write failed");
  KNN_ASSIGN_OR_RETURN(receipts, ledger_->ReadReceipts());
  return state();
}

}  // namespace knn
