#include "core/collection/workshop.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "core/data/status.h"
#include "core/features/projector.h"
#include "core/features/spec.h"
#include "core/search/checks.h"

namespace knn {
namespace {

constexpr std::chrono::milliseconds kPoll{20};

size_t ComponentsOf(const v1::Fit& fit) { return fit.has_projection() ? ComponentCount(fit.projection()) : 0; }

}  // namespace

Workshop::Workshop(Journal* journal, MemoryBudget* memory) : journal_(*journal), account_(memory) { Recount(); }

absl::StatusOr<store::v1::Receipt> Workshop::Commit(Write write) {
  absl::StatusOr<MemoryBudget::Claim> growth = MemoryBudget::Claim();
  if (write.upserts || !write.updates.empty()) growth = Grow(&write);
  // The journal still answers the retry of a write that it has. One that no memory would help is told so.
  if (!growth.ok() && write.upserts) write.refusal = CheckCategories(*write.read_by, write.upserts->rows);
  write.refusal.Update(growth.status());
  absl::StatusOr<store::v1::Receipt> receipt;
  RunUnlessCancelled(nullptr, [&] { receipt = journal_.Commit(std::move(write)); });
  Recount();
  return receipt;
}

std::optional<uint64_t> Workshop::Build(absl::FunctionRef<std::optional<BuildPlan>(const State&)> plan,
                                        const IsCancelled& is_cancelled) {
  std::optional<uint64_t> sequence;
  const auto build = [&](const IsCancelled& must_stop) {
    sequence = journal_.Build(plan, must_stop);
    return absl::OkStatus();
  };
  Run(is_cancelled, build).IgnoreError();
  return sequence;
}

absl::Status Workshop::Alter(const v1::UpdateCollectionRequest& request, const IsCancelled& is_cancelled) {
  const auto aim = [&](const Snapshot& snapshot) -> absl::StatusOr<std::optional<Target>> {
    KNN_ASSIGN_OR_RETURN(v1::CollectionSpec spec, UpdateSpec(snapshot.schema().spec(), request));
    return std::optional(Target{std::make_shared<Schema>(std::move(spec)), ComponentsOf(snapshot.space().fit())});
  };
  return Run(aim, is_cancelled, [&](const IsCancelled& must_stop) { return journal_.Alter(request, must_stop); });
}

absl::Status Workshop::ReplaceFit(const Schema& made_under, const v1::Fit& fit, const IsCancelled& is_cancelled) {
  const auto aim = [&](const Snapshot& snapshot) {
    return std::optional(Target{snapshot.space().shared_schema(), ComponentsOf(fit)});
  };
  return Run(aim, is_cancelled,
             [&](const IsCancelled& must_stop) { return journal_.ReplaceFit(made_under, fit, must_stop); });
}

void Workshop::EaseRestart(const IsCancelled& is_cancelled) {
  // Only saving an index needs a build's room.
  if (journal_.HasCachedEveryIndex()) return journal_.EaseRestart();
  const auto cache = [&](const IsCancelled& /*must_stop*/) {
    journal_.EaseRestart();
    return absl::OkStatus();
  };
  Run(is_cancelled, cache).IgnoreError();
}

absl::Status Workshop::Admit(const Write& write) {
  absl::Status room = Grow(&write).status();
  if (room.ok()) return room;
  Write refused = write;
  refused.refusal = std::move(room);
  return journal_.Rehearse(std::move(refused));
}

absl::Status Workshop::Admit(const std::shared_ptr<const Schema>& schema, const v1::Fit& fit) {
  const std::shared_ptr<const State> state = journal_.state();
  return account_.GrowTo(Census(state->snapshot).FootprintUnder(*schema, ComponentsOf(fit))).status();
}

absl::StatusOr<Journal::Outcomes> Workshop::Follow(std::vector<Write> writes, const store::v1::LogPlace& place) {
  absl::StatusOr<Journal::Outcomes> outcomes = journal_.Follow(std::move(writes), place);
  Recount();
  return outcomes;
}

absl::Status Workshop::Adopt(const std::shared_ptr<const Schema>& schema, const v1::Fit& fit,
                             const store::v1::LogPlace& place, const IsCancelled& is_cancelled) {
  return Run(is_cancelled, [&](const IsCancelled& must_stop) { return journal_.Adopt(schema, fit, place, must_stop); });
}

absl::Status Workshop::Run(const IsCancelled& is_cancelled, absl::FunctionRef<absl::Status(const IsCancelled&)> build) {
  return Run([](const Snapshot& /*snapshot*/) { return std::optional<Target>(); }, is_cancelled, build);
}

absl::Status Workshop::Run(Aim aim, const IsCancelled& is_cancelled,
                           absl::FunctionRef<absl::Status(const IsCancelled&)> build) {
  const IsCancelled must_stop = [&] { return !journal_.CheckOpen().ok() || (is_cancelled && is_cancelled()); };
  const auto stopped = [&] {
    const absl::Status open = journal_.CheckOpen();
    return open.ok() ? absl::CancelledError("the change was cancelled") : open;
  };
  std::unique_lock lock(mutex_);
  while (!turn_ended_.wait_for(lock, kPoll, [&] { return !is_building_; })) {
    lock.unlock();
    if (must_stop()) return stopped();
    lock.lock();
  }
  KNN_ASSIGN_OR_RETURN(target_, aim(journal_.state()->snapshot));
  const bool has_target = target_.has_value();
  is_building_ = true;
  lock.unlock();
  const absl::Cleanup end_turn = [&] {
    lock.lock();
    target_.reset();
    is_building_ = false;
    lock.unlock();
    turn_ended_.notify_one();
    Recount();
  };

  if (has_target) {
    KNN_ASSIGN_OR_RETURN(const MemoryBudget::Claim growth, Grow(nullptr));
    Recount();
  }
  const std::optional<MemoryBudget::Claim> room = account_.AwaitBuild(must_stop);
  if (!room || must_stop()) return stopped();
  absl::Status status;
  RunUnlessCancelled(nullptr, [&] { status = build(must_stop); });
  // Later, this would take the room again from the queries that follow the change.
  if (has_target && status.ok()) journal_.EaseRestart();
  return absl::IsCancelled(status) ? stopped() : status;
}

absl::StatusOr<MemoryBudget::Claim> Workshop::Grow(const Write* write) {
  const std::lock_guard lock(mutex_);
  const std::shared_ptr<const State> state = journal_.state();
  Census census(state->snapshot);
  if (write != nullptr && write->upserts) census.Add(*write->upserts);
  if (write != nullptr && !write->updates.empty()) census.Add(write->updates);
  return account_.GrowTo(FootprintOf(census));
}

void Workshop::Recount() {
  const std::lock_guard lock(mutex_);
  const std::shared_ptr<const State> state = journal_.state();
  account_.Set(FootprintOf(Census(state->snapshot)));
}

Footprint Workshop::FootprintOf(const Census& census) const {
  const Footprint now = census.footprint();
  if (!target_) return now;
  const Footprint then = census.FootprintUnder(*target_->schema, target_->components);
  return {.kept = std::max(now.kept, then.kept), .build = std::max(now.build, then.build)};
}

}  // namespace knn
