#include "core/collection/journal.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "core/data/status.h"
#include "core/features/fit.h"
#include "core/features/projector.h"
#include "core/features/spec.h"
#include "core/search/checks.h"

namespace knn {
namespace {

using Clock = std::chrono::steady_clock;

// A build catches up this many times without the lock. Writers wait while it replays what is left.
constexpr int kUnlockedReplays = 3;

store::v1::Progress ProgressOf(const State& state) {
  store::v1::Progress progress;
  progress.set_sequence(state.sequence);
  progress.set_next_id(state.next_id);
  return progress;
}

absl::Status Unsuited(const absl::Status& error) {
  if (error.ok()) return error;
  return absl::FailedPreconditionError("the points do not suit the new settings: " + std::string(error.message()));
}

absl::StatusOr<std::shared_ptr<const Schema>> SchemaAfter(const Snapshot& snapshot,
                                                          const v1::UpdateCollectionRequest& request) {
  KNN_ASSIGN_OR_RETURN(v1::CollectionSpec spec, UpdateSpec(snapshot.schema().spec(), request));
  auto schema = std::make_shared<const Schema>(std::move(spec));
  if (const v1::Fit& fit = snapshot.space().fit(); fit.has_projection()) {
    KNN_RETURN_IF_ERROR(CheckSteps(*schema, fit.projection().steps()));
    bool is_reweighted = false;
    for (size_t i = 0; i < schema->feature_count(); ++i)
      is_reweighted |= schema->weight(i) != snapshot.schema().weight(i);
    if (is_reweighted || !SharesFit(snapshot.schema(), *schema) ||
        (request.has_freeze_fit() && !request.freeze_fit())) {
      return absl::FailedPreconditionError(
          "the projection was learned under this fit and its scaling and weights; remove the projection first");
    }
  } else if (request.freeze_fit() && (!NeedsFit(*schema) || snapshot.count() == 0)) {
    return absl::FailedPreconditionError(NeedsFit(*schema) ? "there are no points to make a fit of"
                                                           : "there is no fit to freeze, as these features need none");
  }
  return schema;
}

}  // namespace

Journal::Journal(std::string name, Ledger ledger, Observer* observer)
    : name_(std::move(name)), observer_(*observer), graph_cache_(ledger.OpenCache()), ledger_(std::move(ledger)) {}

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
  journal->CacheGraph();
  return journal;
}

std::shared_ptr<const State> Journal::state() const {
  const std::lock_guard lock(mutex_);
  return state_;
}

absl::StatusOr<store::v1::Receipt> Journal::Commit(Write write) {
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

// NOLINTNEXTLINE(bugprone-exception-escape)
absl::Status Journal::CommitGroup(const std::vector<Pending*>& group) noexcept {
  KNN_RETURN_IF_ERROR(CheckOpen());
  if (unsure_) KNN_RETURN_IF_ERROR(Recover());

  const Ledger::Time now = std::chrono::system_clock::now();
  State next = *state();
  std::vector<Record> records;
  for (Pending* member : group) member->outcome = Stage(member->write, next, records, now);
  if (records.empty()) return absl::OkStatus();

  const Clock::time_point start = Clock::now();
  if (const absl::Status status = ledger_->Commit(records, ProgressOf(next), now); !status.ok()) {
    unsure_ = Doubt::kPoints;
    observer_.OnError(name_, status);
    return At("the write may or may not be stored; retry it with the same request_id", status);
  }
  observer_.OnSync(Clock::now() - start);
  for (Record& record : records) {
    if (replay_) replay_->push_back(std::move(record.change));
  }
  Publish(std::move(next));
  return absl::OkStatus();
}

absl::StatusOr<store::v1::Receipt> Journal::Stage(Write& write, State& state, std::vector<Record>& records,
                                                  Ledger::Time now) {
  if (!write.request_id.empty()) {
    KNN_ASSIGN_OR_RETURN(std::optional<store::v1::Receipt> earlier, ledger_->FindReceipt(write.request_id, now));
    const auto staged = std::ranges::find(records, write.request_id, &Record::request_id);
    if (staged != records.end()) earlier = staged->receipt;
    if (earlier && earlier->fingerprint() == write.fingerprint) return *earlier;
    if (earlier) return Invalid("request_id {} was already used for a different write", Quote(write.request_id));
  }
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
  if (progress.sequence() != state()->sequence || unsure_ == Doubt::kSettings) KNN_RETURN_IF_ERROR(Load());
  unsure_.reset();
  return absl::OkStatus();
}

absl::Status Journal::Load() {
  KNN_ASSIGN_OR_RETURN(const store::v1::Manifest manifest, ledger_->ReadManifest());
  KNN_ASSIGN_OR_RETURN(v1::CollectionSpec spec, ResolveSpec(manifest.spec()));
  const auto schema = std::make_shared<const Schema>(std::move(spec));
  KNN_ASSIGN_OR_RETURN(Ledger::Contents contents, ledger_->ReadContents(*schema));
  replay_.reset();
  const std::optional<KeyedGraph> cached = graph_cache_.Read();
  Publish(State::Of(schema, std::move(contents), cached ? &*cached : nullptr));
  if (const auto graph = state()->snapshot.LargestGraph(); graph && cached && *graph == *cached)
    graph_cache_.Assume(state()->snapshot);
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
    CacheGraph();
    return sequence;
  }
}

absl::Status Journal::Alter(const v1::UpdateCollectionRequest& request, const IsCancelled& is_cancelled) {
  return Alter([&](const State& state) { return SchemaAfter(state.snapshot, request); },
               [&](State& state, const std::shared_ptr<const Schema>& schema) {
                 state.Alter(schema, request.has_freeze_fit() ? std::optional(request.freeze_fit()) : std::nullopt);
               },
               is_cancelled);
}

absl::Status Journal::ReplaceFit(const Schema& made_under, const v1::Fit& fit, const IsCancelled& is_cancelled) {
  const auto plan = [&](const State& state) -> absl::StatusOr<std::shared_ptr<const Schema>> {
    const Schema& now = state.snapshot.schema();
    if (fit.has_projection() && !(SharesFit(made_under, now) && CheckSteps(now, fit.projection().steps()).ok())) {
      return absl::AbortedError("the collection's scaling or metric was changed meanwhile; try again");
    }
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
    if (done.ok() && !*done) continue;
    CacheGraph();
    return done.status();
  }
}

absl::StatusOr<bool> Journal::TryToAlter(PlanChange plan, MakeChange make, const IsCancelled& is_cancelled) {
  std::unique_lock write_lock(write_mutex_);
  KNN_RETURN_IF_ERROR(CheckOpen());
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
  const v1::Fit& fit = next.snapshot.space().fit();
  if (const absl::Status status = ledger_->SetSpec(name_, schema->spec(), fit, ProgressOf(next)); !status.ok()) {
    unsure_ = Doubt::kSettings;
    observer_.OnError(name_, status);
    return At("the settings may or may not be stored; try again", status);
  }
  observer_.OnBuild(name_, next.snapshot.count(), fit.version() != fit_version, Clock::now() - start);
  Publish(std::move(next));
  return true;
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
  return current;
}

void Journal::CacheGraph() {
  if (const absl::Status status = graph_cache_.Update(state()->snapshot); !status.ok() && !closed_) {
    observer_.OnError(name_, At("the graph could not be cached", status));
  }
}

void Journal::Close() {
  const std::lock_guard write_lock(write_mutex_);
  closed_ = true;
  ledger_.reset();
  replay_.reset();
}

absl::Status Journal::CheckOpen() const {
  return closed_ ? Error(absl::StatusCode::kNotFound, "collection {} was deleted", Quote(name_)) : absl::OkStatus();
}

void Journal::Publish(State state) {
  // Declared before the lock, so that the old state is freed after it.
  auto other = std::make_shared<const State>(std::move(state));
  const std::lock_guard lock(mutex_);
  state_.swap(other);
}

}  // namespace knn
