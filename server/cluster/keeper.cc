#include "server/cluster/keeper.h"

#include <algorithm>
#include <utility>

#include "core/data/status.h"
#include "knn/v1/limits.h"
#include "server/cluster/steward.h"
#include "server/log.h"

namespace knn::cluster {
namespace {

constexpr Clock::duration kPulse = 500ms;
constexpr Clock::duration kJoining = 5s;

// The oldest settings that a query of several shards may meet. 0 if that is not known.
uint64_t OldestSettings(const Roster& roster, const Listing& listing) {
  uint64_t oldest = UINT64_MAX;
  for (uint32_t shard = 0; listing.shard_count() > 1 && shard < listing.shard_count(); ++shard) {
    bool is_heard = false;
    for (const std::string& holder : listing.holders[shard]) {
      const std::optional<wire::ReplicaReport> replica = roster.Of(holder, listing.uid, shard);
      if (!replica || replica->state() != v1::REPLICA_STATE_READY) continue;
      oldest = std::min(oldest, replica->settings());
      is_heard = true;
    }
    if (!is_heard) return 0;
  }
  return oldest;
}

}  // namespace

Keeper::Keeper(Node* node, std::string peer_address) : node_(*node), peer_address_(std::move(peer_address)) {
  // What the node remembers serves while NATS cannot be reached.
  Reconcile().IgnoreError();
  Pulse();
  threads_.emplace_back([this] { Repeat(1s, /*on_change=*/true, [this] { Follow(); }); });
  threads_.emplace_back([this] { Repeat(kPulse, /*on_change=*/false, [this] { Pulse(); }); });
  threads_.emplace_back([this] {
    Steward steward(&node_, [this] { return is_stopping_.load(); });
    Repeat(kPulse / 2, /*on_change=*/false, [&] { steward.Round(); });
  });
}

Keeper::~Keeper() {
  is_stopping_ = true;
  {
    const std::lock_guard lock(bell_->mutex);
    bell_->is_stopping = true;
  }
  bell_->rung.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

void Keeper::Repeat(Clock::duration every, bool on_change, const std::function<void()>& work) {
  while (!is_stopping_) {
    work();
    std::unique_lock lock(bell_->mutex);
    bell_->rung.wait_for(lock, every, [&] { return bell_->is_stopping || (on_change && bell_->is_changed); });
    if (on_change) bell_->is_changed = false;
  }
}

absl::Status Keeper::AwaitJoining(const IsCancelled& is_stopping) {
  const Errand errand{.is_cancelled = is_stopping};
  for (Patience patience(errand, kJoining); patience.Pause(absl::UnavailableError("")).ok();) {
    std::unique_lock lock(mutex_);
    if (!following_) continue;
    absl::Status status = *following_;
    lock.unlock();
    if (absl::IsUnavailable(status) && !HasJoined(*node_.directory->view())) continue;
    if (!absl::IsUnavailable(status)) KNN_RETURN_IF_ERROR(status);
    Pulse();
    if (is_ready_ || Clock::now() - started_ > kPulse) break;
  }
  return absl::OkStatus();
}

bool Keeper::HasJoined(const View& view) const {
  const auto own = view.catalog.nodes().find(node_.directory->node());
  return own != view.catalog.nodes().end() && own->second.id() == node_.directory->node_id() &&
         own->second.peer_address() == peer_address_;
}

absl::Status Keeper::Join(Errand& errand) {
  if (!subscription_) {
    KNN_ASSIGN_OR_RETURN(subscription_, node_.directory->Watch([bell = bell_] {
      {
        const std::lock_guard lock(bell->mutex);
        bell->is_changed = true;
      }
      bell->rung.notify_all();
    }));
  }
  KNN_RETURN_IF_ERROR(node_.directory->Found(errand));
  KNN_ASSIGN_OR_RETURN(const std::shared_ptr<const View> view, node_.directory->Refresh(2s));
  if (HasJoined(*view)) return absl::OkStatus();
  const std::string& name = node_.directory->node();
  // A node may come back with an empty folder, but two must not share a name.
  if (const auto other = view->catalog.nodes().find(name);
      other != view->catalog.nodes().end() && other->second.id() != node_.directory->node_id()) {
    Patience listening(errand, 3 * kPulse);
    while (!node_.roster.HasTwin() && listening.Pause(absl::UnavailableError("")).ok()) {
    }
  }
  if (node_.roster.HasTwin()) {
    return Error(absl::StatusCode::kAlreadyExists, "another node is running as {}; choose another --node", Quote(name));
  }
  return node_.directory->Change(errand, [&](const View& /*now*/, wire::Catalog& catalog) {
    wire::Member& own = (*catalog.mutable_nodes())[name];
    own.set_id(node_.directory->node_id());
    own.set_peer_address(peer_address_);
    return CheckCount("the number of nodes", catalog.nodes_size(), limits::kNodes);
  });
}

void Keeper::Follow() {
  Errand errand{.is_cancelled = [this] { return is_stopping_.load(); }, .patience = 2s};
  absl::Status status = Join(errand);
  // A node that has not joined would take on replicas under a name that may be another's.
  if (HasJoined(*node_.directory->view())) status.Update(Reconcile());
  if (status.ok()) node_.holdings.SpreadSettings(errand);
  const std::lock_guard lock(mutex_);
  const std::optional<absl::Status> before = std::exchange(following_, status);
  if (is_stopping_ || (before && before->code() == status.code())) return;
  Log(status.ok() ? LogLevel::kInfo : LogLevel::kWarning, status.ok() ? "cluster_joined" : "cluster_unreachable",
      {{"node", node_.directory->node()}, {"peer_address", peer_address_}, {"error", std::string(status.message())}});
}

absl::Status Keeper::Reconcile() {
  const std::shared_ptr<const View> view = node_.directory->view();
  KNN_RETURN_IF_ERROR(node_.holdings.Reconcile());
  Observer& observer = *node_.premises.observer;
  const std::lock_guard lock(mutex_);
  if (view->position <= reconciled_) return absl::OkStatus();
  reconciled_ = view->position;
  std::erase_if(observed_, [&](const auto& known) {
    if (view->FindUid(known.second)) return false;
    observer.OnDrop(known.first);
    return true;
  });
  for (const auto& [name, listing] : view->by_name) {
    if (observed_.emplace(name, listing->uid).second) observer.OnOpen(name);
  }
  return absl::OkStatus();
}

void Keeper::Pulse() {
  const std::lock_guard pulse_lock(pulse_mutex_);
  const std::shared_ptr<const View> view = node_.directory->view();
  wire::Heartbeat heartbeat;
  heartbeat.set_node(node_.directory->node());
  heartbeat.set_process(node_.process);
  bool is_ready = HasJoined(*view);
  {
    const std::lock_guard lock(mutex_);
    if (following_) heartbeat.set_failure(std::string(following_->message()));
    is_ready &= reconciled_ > 0 && following_.has_value();
  }
  std::map<std::string, uint64_t> oldest;  // By uid.
  for (const std::shared_ptr<Replica>& replica : node_.holdings.All()) {
    const wire::ReplicaReport& report = *heartbeat.add_replicas() = replica->Report();
    const auto [known, is_new] = oldest.try_emplace(report.uid(), UINT64_MAX);
    if (const std::shared_ptr<const Listing> listing = is_new ? view->FindUid(report.uid()) : nullptr)
      known->second = OldestSettings(node_.roster, *listing);
    replica->Tick(known->second);
    // One that has stopped never catches up, and must not take the node's other collections out of service.
    const auto entry = view->catalog.collections().find(report.uid());
    is_ready &= report.state() != v1::REPLICA_STATE_CATCHING_UP || entry == view->catalog.collections().end() ||
                entry->second.stage() != wire::STAGE_LISTED;
  }
  heartbeat.set_ready(is_ready);
  node_.roster.Announce(std::move(heartbeat), /*aloud=*/HasJoined(*view));
  is_ready_ = is_ready;
  if (tell_) tell_(is_ready);
}

void Keeper::ReportReadiness(std::function<void(bool)> tell) {
  const std::lock_guard lock(pulse_mutex_);
  tell_ = std::move(tell);
  if (tell_) tell_(is_ready_);
}

}  // namespace knn::cluster
