#include "core/collection/journal.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "core/collection/alteration.h"
#include "core/collection/names.h"
#include "core/collection/stored_collection.h"
#include "core/data/status.h"
#include "core/features/spec.h"
#include "core/search/checks.h"

namespace knn {
namespace {

using Clock = std::chrono::steady_clock;

// A build catches up this many times without the lock. Writers wait while it replays what is left.
constexpr int kUnlockedReplays = 3;
constexpr std::chrono::milliseconds kWaitForEarlierWrite{500};

}  // namespace

Journal::Journal(std::string name, Ledger ledger, Observer* observer)
    : name_(std::move(name)), observer_(*observer), index_cache_(ledger.OpenCache()), ledger_(std::move(ledger)) {}

absl::StatusOr<std::unique_ptr<Journal>> Journal::Open(std::string name, Ledger ledger, Observer* observer,
                                                       std::optional<State> stored) {
  std::unique_ptr<Journal> journal(new Journal(std::move(name), std::move(ledger), observer));
  if (stored) {
    journal->Publish(*std::move(stored));
  } else {
    KNN_RETURN_IF_ERROR(journal->Load());
  }
  // Only now may its files change. If they cannot, as on a full disk, it serves reads and the next write tries again.
  if (!journal->Secure().ok()) journal->unsure_ = Doubt::kPoints;
  return journal;
}

std::shared_ptr<const State> Journal::state() const {
  const std::lock_guard lock(mutex_);
  return state_;
}

absl::StatusOr<store::v1::Receipt> Journal::Commit(Write write) {
  if (!write.after_request_id.empty()) write.refusal.Update(AwaitWrite(write.after_request_id));
  Pending pending{.write = std::move(write), .outcome = std::nullopt};
  {
    const std::lock_guard lock(mutex_);
    queue_.push_back(&pending);
  }
  const std::lock_guard write_lock(write_mutex_);
  if (!pending.outcome) {
    std::vector<Pending*> group;
    {
      const std::lock_guard lock(mutex_);
      group.swap(queue_);
    }
    if (const absl::Status status = CommitGroup(group); !status.ok()) {
      for (Pending* member : group) member->outcome.emplace(status);
    }
  }
  return *std::move(pending.outcome);
}

absl::Status Journal::AwaitWrite(const std::string& request_id) {
  absl::StatusOr<std::optional<store::v1::Receipt>> receipt;
  std::unique_lock write_lock(write_mutex_);
  const bool is_known = stored_.wait_for(write_lock, kWaitForEarlierWrite, [&] {
    receipt = ledger_ ? ledger_->FindReceipt(request_id, std::chrono::system_clock::now()) : CheckOpen();
    return !receipt.ok() || receipt->has_value();
  });
  if (is_known) return receipt.status();
  return Error(absl::StatusCode::kAborted, "the write {}, which this one must follow, has not taken effect",
               Quote(request_id));
}

// NOLINTNEXTLINE(bugprone-exception-escape)
absl::Status Journal::CommitGroup(const std::vector<Pending*>& group) noexcept {
  KNN_RETURN_IF_ERROR(CheckOwn());
  if (unsure_) KNN_RETURN_IF_ERROR(Recover());

  const Ledger::Time now = std::chrono::system_clock::now();
  State next = *state();
  std::vector<Record> records;
  for (Pending* member : group) {
    const absl::StatusOr<std::optional<store::v1::Receipt>> earlier = FindEarlier(member->write, records, now);
    member->outcome = earlier.ok() ? Stage(member->write, *earlier, next, records) : earlier.status();
  }
  return records.empty() ? absl::OkStatus() : Store(std::move(records), std::move(next), now);
}

absl::Status Journal::Store(std::vector<Record> records, State next, Ledger::Time now) {
  const Clock::time_point start = Clock::now();
  if (const absl::Status status = ledger_->Commit(records, next.progress(), now); !status.ok()) {
    unsure_ = Doubt::kPoints;
    observer_.OnError(name_, status);
    return At("the write may or may not be stored; retry it with the same request_id", status);
  }
  observer_.OnSync(Clock::now() - start);
  for (Record& record : records) {
    if (replay_) replay_->push_back(std::move(record.change));
  }
  Publish(std::move(next));
  stored_.notify_all();
  return absl::OkStatus();
}

absl::StatusOr<std::optional<store::v1::Receipt>> Journal::FindEarlier(const Write& write,
                                                                       const std::vector<Record>& staged,
                                                                       Ledger::Time now) {
  if (write.request_id.empty()) return std::nullopt;
  const auto found = std::ranges::find(staged, write.request_id, &Record::request_id);
  if (found != staged.end()) return found->receipt;
  return ledger_->FindReceipt(write.request_id, now);
}

absl::StatusOr<store::v1::Receipt> Journal::Stage(Write& write, const std::optional<store::v1::Receipt>& earlier,
                                                  State& state, std::vector<Record>& records) {
  if (earlier && earlier->fingerprint() == write.fingerprint) return *earlier;
  if (earlier) return ReusedRequestId(write.request_id);
  KNN_ASSIGN_OR_RETURN(Record record, write.ApplyTo(state));
  return records.emplace_back(std::move(record)).receipt;
}

absl::Status Journal::Secure() {
  absl::Status status = ledger_->Secure();
  if (!status.ok()) observer_.OnError(name_, status);
  return status;
}

absl::Status Journal::Recover() {
  // A retry must not be answered from a receipt that has yet to be synced.
  KNN_RETURN_IF_ERROR(Secure());
  KNN_ASSIGN_OR_RETURN(const store::v1::Progress progress, ledger_->ReadProgress());
  const bool has_moved = progress.SerializeAsString() != state()->progress().SerializeAsString();
  if (has_moved || unsure_ == Doubt::kSettings) KNN_RETURN_IF_ERROR(Load());
  unsure_.reset();
  return absl::OkStatus();
}

absl::Status Journal::Load() {
  KNN_ASSIGN_OR_RETURN(StoredCollection stored, ReadStored(*ledger_));
  replay_.reset();
  Publish(State::Of(stored.schema, std::move(stored.contents), &index_cache_));
  return absl::OkStatus();
}

std::optional<uint64_t> Journal::Build(absl::FunctionRef<std::optional<BuildPlan>(const State&)> plan,
                                       const IsCancelled& is_cancelled) {
  const std::lock_guard build_lock(build_mutex_);
  while (true) {
    std::unique_lock write_lock(write_mutex_);
    if (closed_) return std::nullopt;
    State next = *state();
    const uint64_t sequence = next.sequence;
    const std::optional<BuildPlan> chosen = plan(next);
    if (!chosen) return sequence;
    replay_.emplace();
    write_lock.unlock();

    const Clock::time_point start = Clock::now();
    size_t points = 0;
    for (const SegmentView& view : next.snapshot.views().subspan(chosen->first_view)) points += view.live().count();
    if (!RunUnlessCancelled(is_cancelled, [&] { next.Build(*chosen); })) {
      write_lock.lock();
      replay_.reset();
      return std::nullopt;
    }
    if (!*Replay(next, write_lock, [](const Change& /*change*/) { return absl::OkStatus(); })) continue;
    // Reads go on when the disk is full. The fit follows from the points, so after a restart it is made again. Settings
    // that may have been stored keep the fit that goes with them.
    if (chosen->refit && unsure_ != Doubt::kSettings) {
      if (const absl::Status status = ledger_->SetFit(next.snapshot.space().fit()); !status.ok()) {
        observer_.OnError(name_, status);
      }
    }
    Publish(std::move(next));
    write_lock.unlock();
    observer_.OnBuild(name_, points, chosen->refit, Clock::now() - start);
    return sequence;
  }
}

absl::Status Journal::Alter(const v1::UpdateCollectionRequest& request, const IsCancelled& is_cancelled) {
  return Alter(
      [&](const State& state) {
        return SchemaAfter(state.snapshot.schema(), state.snapshot.space().fit(), state.snapshot.count() > 0, request);
      },
      [&](State& state, const std::shared_ptr<const Schema>& schema) { state.Alter(schema, FreezeOf(request)); },
      is_cancelled);
}

absl::Status Journal::ReplaceFit(const Schema& made_under, const v1::Fit& fit, const IsCancelled& is_cancelled) {
  const auto plan = [&](const State& state) -> absl::StatusOr<std::shared_ptr<const Schema>> {
    KNN_RETURN_IF_ERROR(CheckStillSuits(made_under, state.snapshot.schema(), fit));
    return state.snapshot.space().shared_schema();
  };
  return Alter(
      plan, [&](State& state, const std::shared_ptr<const Schema>& /*schema*/) { state.ReplaceFit(fit); },
      is_cancelled);
}

absl::Status Journal::Alter(PlanChange plan, MakeChange make, const IsCancelled& is_cancelled) {
  const std::lock_guard build_lock(build_mutex_);
  while (true) {
    const absl::StatusOr<bool> done = TryToAlter(plan, make, is_cancelled);
    if (!done.ok() || *done) return done.status();
  }
}

absl::StatusOr<bool> Journal::TryToAlter(PlanChange plan, MakeChange make, const IsCancelled& is_cancelled) {
  std::unique_lock write_lock(write_mutex_);
  KNN_RETURN_IF_ERROR(CheckOwn());
  if (unsure_) KNN_RETURN_IF_ERROR(Recover());
  State next = *state();
  KNN_ASSIGN_OR_RETURN(const std::shared_ptr<const Schema> schema, plan(next));
  replay_.emplace();
  write_lock.unlock();

  const Clock::time_point start = Clock::now();
  const uint64_t fit_version = next.snapshot.space().fit().version();
  absl::Status made = Unsuited(CheckSuits(next.snapshot, *schema));
  if (made.ok() && !RunUnlessCancelled(is_cancelled, [&] { make(next, schema); }))
    made = absl::CancelledError("the change was cancelled");
  if (!made.ok()) {
    write_lock.lock();
    replay_.reset();
    return made;
  }
  const auto check = [&](const Change& change) {
    return change.upserts ? Unsuited(CheckValues(*change.upserts, *schema)) : absl::OkStatus();
  };
  KNN_ASSIGN_OR_RETURN(const bool current, Replay(next, write_lock, check));
  // A write that failed meanwhile may be on disk, and has not been checked.
  if (!current || unsure_) return false;
  KNN_RETURN_IF_ERROR(Unsuited(CheckLimits(next.snapshot, *schema)));
  const bool is_refit = next.snapshot.space().fit().version() != fit_version;
  KNN_RETURN_IF_ERROR(StoreSettings(std::move(next), is_refit, start));
  return true;
}

absl::Status Journal::StoreSettings(State next, bool is_refit, Clock::time_point start) {
  const Space& space = next.snapshot.space();
  if (const absl::Status status = ledger_->SetSpec(name_, space.schema().spec(), space.fit(), next.progress());
      !status.ok()) {
    unsure_ = Doubt::kSettings;
    observer_.OnError(name_, status);
    return At("the settings may or may not be stored; try again", status);
  }
  observer_.OnBuild(name_, next.snapshot.count(), is_refit, Clock::now() - start);
  Publish(std::move(next));
  return absl::OkStatus();
}

absl::StatusOr<bool> Journal::Replay(State& built, std::unique_lock<std::mutex>& write_lock,
                                     absl::FunctionRef<absl::Status(const Change&)> check) {
  write_lock.lock();
  absl::Status status;
  for (int round = 0; status.ok() && replay_ && !replay_->empty(); ++round) {
    const std::vector<Change> changes = std::exchange(*replay_, {});
    if (round < kUnlockedReplays) write_lock.unlock();
    for (const Change& change : changes) {
      status.Update(check(change));
      if (status.ok()) built.Apply(change);
    }
    if (!write_lock) write_lock.lock();
  }
  const bool current = std::exchange(replay_, std::nullopt).has_value();
  KNN_RETURN_IF_ERROR(status);
  built.next_id = state()->next_id;
  built.place = state()->place;
  return current;
}

void Journal::EaseRestart() {
  {
    const std::lock_guard write_lock(write_mutex_);
    if (closed_) return;
    ledger_->Rest();
  }
  if (const absl::Status status = index_cache_.Update(state()->snapshot); !status.ok() && !closed_) {
    observer_.OnError(name_, At("an index could not be cached", status));
  }
}

void Journal::Close() {
  const std::lock_guard write_lock(write_mutex_);
  closed_ = true;
  ledger_.reset();
  replay_.reset();
}

absl::Status Journal::CheckOpen() const { return closed_ ? WasDeleted(name_) : absl::OkStatus(); }

absl::Status Journal::CheckOwn() const {
  if (state()->is_replica())
    return absl::FailedPreconditionError("this is a cluster's replica, which can only be read");
  return CheckOpen();
}

void Journal::Publish(State state) {
  // Declared before the lock, so that the old state is freed after it.
  auto other = std::make_shared<const State>(std::move(state));
  const std::lock_guard lock(mutex_);
  state_.swap(other);
}

}  // namespace knn
