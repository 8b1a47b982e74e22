// What other threads ask of a replica. replica_follow.cc has what its own does.
#include "server/cluster/replica.h"

#include <algorithm>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "core/data/status.h"
#include "server/cluster/records.h"

namespace knn::cluster {
namespace {

constexpr Clock::duration kPoll = 10ms;
// After this, another replica is the better one to ask.
constexpr Clock::duration kReadWait = 1s;
constexpr Clock::duration kApplyWait = 5s;
constexpr Clock::duration kBehind = 5s;

}  // namespace

Replica::Replica(Nats* nats, const Premises& premises, const ReplicaName& name, AskPeer ask_peer)
    : nats_(*nats),
      name_(name),
      ask_peer_(std::move(ask_peer)),
      files_(premises, name),
      reader_(nats, LogOf(name.uid, name.shard)),
      own_errand_{.is_cancelled = [this] { return closing_.load(); }, .patience = 2s},
      thread_([this] { Run(); }) {}

void Replica::Close() {
  if (closing_.exchange(true)) return;
  reader_.Rouse();
  thread_.join();
  if (const std::shared_ptr<Collection> held = collection()) held->Close();
}

std::shared_ptr<Collection> Replica::collection() const {
  const std::lock_guard lock(mutex_);
  return collection_;
}

store::v1::LogPlace Replica::PlaceLocked() const {
  return collection_ ? collection_->state()->place : store::v1::LogPlace();
}

store::v1::LogPlace Replica::place() const {
  const std::lock_guard lock(mutex_);
  return PlaceLocked();
}

absl::Status Replica::Await(const Errand& errand, Clock::duration limit, absl::FunctionRef<bool()> is_done) {
  Clock::time_point end = Clock::now() + limit;
  Clock::time_point next_poll = Clock::now() + kPoll;
  std::unique_lock lock(mutex_);
  if (!is_serving_) reader_.Rouse();
  for (int polls = 0;;) {
    if (closing_) return absl::UnavailableError("the replica has been closed");
    if (is_stopped_) return absl::UnavailableError("the replica has stopped: " + std::string(failure_.message()));
    if (is_done()) return absl::OkStatus();
    if (is_building_ && is_serving_) end = Clock::now() + limit;
    if (Clock::now() >= std::min(end, errand.deadline)) {
      return absl::AbortedError(failure_.ok() ? "the replica is catching up" : failure_.message());
    }
    if (changed_.wait_for(lock, kPoll) == std::cv_status::no_timeout && Clock::now() < next_poll) continue;
    next_poll = Clock::now() + kPoll;
    // The record that is wanted may not have been announced.
    if (polls++ % 16 == 1 && reader_.head().value_or(0) <= PlaceLocked().position()) reader_.Rouse();
    lock.unlock();
    if (errand.is_cancelled()) return absl::CancelledError("the call was cancelled");
    lock.lock();
  }
}

absl::StatusOr<Replica::Held> Replica::Reach(const wire::Target& target, const Errand& errand) {
  uint64_t position = target.position();
  if (target.latest()) {
    const absl::StatusOr<LogBounds> bounds = nats_.Bounds(reader_.log(), Patience(errand).Left());
    if (!bounds.ok()) return absl::AbortedError(bounds.status().message());
    reader_.Confirm(bounds->last);
    position = std::max(position, bounds->last);
  }
  Held held;
  KNN_RETURN_IF_ERROR(Await(errand, kReadWait, [&] {
    if (!is_serving_) return false;
    const auto will_do = [&](const State& state) {
      return state.place.position() >= position && state.place.settings() >= target.settings();
    };
    held = {.collection = collection_, .state = collection_->state()};
    if (earlier_ && earlier_->place.settings() == target.earlier_settings() && will_do(*earlier_))
      held.state = earlier_;
    return will_do(*held.state);
  }));
  return held;
}

absl::StatusOr<uint64_t> Replica::Append(wire::Record& record, const Errand& errand) {
  record.set_format_version(kLogFormat);
  record.set_time(std::chrono::system_clock::to_time_t(std::chrono::system_clock::now()));
  const absl::StatusOr<uint64_t> position = nats_.Append(reader_.log(), record, Patience(errand).Left());
  if (position.ok()) reader_.Confirm(*position);
  return absl::IsUnavailable(position.status()) ? absl::AbortedError(position.status().message()) : position;
}

absl::StatusOr<store::v1::Receipt> Replica::Propose(const Held& held, const wire::Write& write, const Errand& errand,
                                                    uint64_t& position) {
  const std::shared_ptr<const Schema>& schema = held.state->snapshot.space().shared_schema();
  Proposal proposal{.decoded = Decode(schema, write), .schema = schema};
  // What is in the log has to be applied, so this is the only place to refuse it for its size.
  if (write.has_upsert() || write.has_update()) KNN_RETURN_IF_ERROR(held.collection->Admit(*proposal.decoded));

  wire::Record record;
  record.set_proposal(RandomNumber());
  *record.mutable_write() = write;
  std::unique_lock lock(mutex_);
  const auto& outcome = proposals_.emplace(record.proposal(), std::move(proposal)).first->second.outcome;
  lock.unlock();
  const absl::Cleanup forget = [&] {
    lock.lock();
    proposals_.erase(record.proposal());
  };
  KNN_ASSIGN_OR_RETURN(position, Append(record, errand));
  KNN_RETURN_IF_ERROR(Await(errand, kApplyWait, [&] { return outcome.has_value(); }));
  return outcome.value_or(absl::InternalError("the outcome was lost"));
}

absl::Status Replica::Propose(const Settings& settings, const Errand& errand) {
  {
    const std::lock_guard lock(mutex_);
    const bool is_under_way = settings_proposed_.first >= settings.version && Clock::now() < settings_proposed_.second;
    const bool is_loading = !is_serving_ && (name_.generation > 0 || reader_.head().value_or(0) > 0);
    if (is_under_way || is_loading || is_building_ || is_stopped_ || PlaceLocked().settings() >= settings.version) {
      return absl::OkStatus();
    }
    settings_proposed_ = {settings.version, Clock::now() + kApplyWait};
  }
  wire::Record record;
  record.set_settings_version(settings.version);
  *record.mutable_settings() = settings.message;
  absl::Status status = Append(record, errand).status();
  const std::lock_guard lock(mutex_);
  if (!status.ok()) settings_proposed_ = {};
  return status;
}

wire::ReplicaReport Replica::Report() const {
  wire::ReplicaReport report;
  report.set_uid(name_.uid);
  report.set_shard(name_.shard);
  report.set_log_bytes(reader_.bytes());
  const std::lock_guard lock(mutex_);
  if (collection_) {
    const std::shared_ptr<const State> state = collection_->state();
    report.set_position(state->place.position());
    report.set_settings(state->place.settings());
    report.set_sequence(state->sequence);
    report.set_point_count(state->snapshot.count());
    report.set_changed_rows(state->changed_rows);
    report.set_has_new_category(state->has_new_category);
  }
  report.set_head(std::max(reader_.head().value_or(0), report.position()));
  report.set_failure(std::string(failure_.message()));
  const bool is_behind = report.position() < goal_.first && Clock::now() - goal_.second > kBehind;
  report.set_state(is_stopped_                 ? v1::REPLICA_STATE_STOPPED
                   : is_serving_ && !is_behind ? v1::REPLICA_STATE_READY
                                               : v1::REPLICA_STATE_CATCHING_UP);
  return report;
}

void Replica::Tick(uint64_t oldest_settings) {
  std::shared_ptr<const State> expired;  // Freed after the lock.
  const std::lock_guard lock(mutex_);
  if (!is_building_ && oldest_settings >= PlaceLocked().settings()) expired.swap(earlier_);
  // All the replicas of a shard take up new settings together, so that is no reason to prefer another.
  if (is_building_ || PlaceLocked().position() >= goal_.first) goal_ = {reader_.head().value_or(0), Clock::now()};
}

}  // namespace knn::cluster
