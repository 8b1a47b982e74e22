#include "server/cluster/holdings.h"

#include <algorithm>

#include "core/data/allocator.h"
#include "core/data/status.h"
#include "core/learn/predict.h"
#include "server/cluster/hits.h"
#include "server/cluster/records.h"
#include "server/pages.h"

namespace knn::cluster {
namespace {

absl::Status Survey(const wire::Survey& survey, Replica::Held& held, const Errand& errand,
                    wire::AskResponse& response) {
  if (survey.settle()) {
    const absl::Status settled = held.collection->Wait(errand.is_cancelled);
    KNN_RETURN_IF_ERROR(absl::IsNotFound(settled) ? absl::UnavailableError("the replica has been closed") : settled);
    held.state = held.collection->state();
  }
  *response.mutable_description() = held.collection->DescribeShard();
  if (!survey.labels()) return absl::OkStatus();
  for (const auto& [label, count] : CountLabels(held.state->snapshot))
    (*response.mutable_label_counts())[label] = count;
  return absl::OkStatus();
}

absl::Status Read(const wire::AskRequest& request, Replica::Held& held, MemoryBudget& memory, const Errand& errand,
                  wire::AskResponse& response) {
  const Snapshot& snapshot = held.state->snapshot;
  switch (request.task_case()) {
    case wire::AskRequest::kRehearsal:
      return held.collection->Rehearse(Decode(snapshot.space().shared_schema(), request.rehearsal()));
    case wire::AskRequest::kQuery:
      return FindHits({held.state, &snapshot}, request.query(), memory, errand.is_cancelled, *response.mutable_hits());
    case wire::AskRequest::kGet:
      return GetPoints(snapshot, request.get(), *response.mutable_points());
    case wire::AskRequest::kList:
      return ListPoints(snapshot, request.list(), *response.mutable_page());
    case wire::AskRequest::kSurvey:
      return Survey(request.survey(), held, errand, response);
    case wire::AskRequest::kTrial:
      return held.collection->Admit(std::make_shared<const Schema>(request.trial().spec()), request.trial().fit());
    default:
      return absl::OkStatus();
  }
}

}  // namespace

Holdings::Holdings(Nats* nats, Directory* directory, const Premises& premises, AskPeer ask_peer)
    : nats_(*nats), directory_(*directory), premises_(premises), ask_peer_(std::move(ask_peer)) {}

absl::Status Holdings::Reconcile() {
  const std::lock_guard lock(reconcile_mutex_);
  return ReconcileLocked();
}

absl::Status Holdings::ReconcileLocked() {
  // What the store remembered may be older than its replicas, so nothing is destroyed on its word.
  const bool is_confirmed = directory_.is_confirmed();
  const std::shared_ptr<const View> view = directory_.view();
  if (is_closed_) return absl::OkStatus();
  if (started_at_ != view->position) KNN_RETURN_IF_ERROR(StartWanted(*view));
  started_at_ = view->position;
  if (!is_confirmed || destroyed_at_ == view->position) return absl::OkStatus();
  KNN_RETURN_IF_ERROR(DestroyUnwanted(*view));
  destroyed_at_ = view->position;
  return absl::OkStatus();
}

bool Holdings::IsWanted(const View& view, const Key& key) const {
  const std::shared_ptr<const Listing> listing = view.FindUid(key.first);
  return listing && listing->has_logs && listing->IsHeld(key.second, directory_.node());
}

absl::StatusOr<std::vector<ReplicaName>> Holdings::Stored() const {
  KNN_ASSIGN_OR_RETURN(const std::vector<std::string> databases, premises_.store->List());
  std::vector<ReplicaName> names;
  for (const std::string& database : databases) {
    if (std::optional<ReplicaName> name = ReplicaName::Parse(database)) names.push_back(*std::move(name));
  }
  return names;
}

std::vector<Holdings::Key> Holdings::Missing(const View& view) const {
  std::vector<Key> missing;
  for (const auto& [uid, listing] : view.by_uid) {
    for (uint32_t shard = 0; shard < listing->shard_count(); ++shard) {
      if (IsWanted(view, {uid, shard}) && !Find(uid, shard)) missing.emplace_back(uid, shard);
    }
  }
  return missing;
}

absl::Status Holdings::StartWanted(const View& view) {
  const std::vector<Key> missing = Missing(view);
  if (missing.empty()) return absl::OkStatus();
  KNN_ASSIGN_OR_RETURN(std::vector<ReplicaName> stored, Stored());
  std::ranges::sort(stored, std::greater(), &ReplicaName::generation);
  std::multimap<Key, ReplicaName> generations;
  for (ReplicaName& name : stored) generations.emplace(Key(name.uid, name.shard), name);

  for (const Key& key : missing) {
    const auto& [uid, shard] = key;
    auto [own, end] = generations.equal_range(key);
    const ReplicaName name =
        own == end ? ReplicaName{.collection = view.FindUid(uid)->name, .shard = shard, .uid = uid} : own++->second;
    for (; own != end; ++own) KNN_RETURN_IF_ERROR(premises_.store->Destroy(own->second.ToString()));
    const auto ask_peer = [this, key](uint64_t position, const Errand& errand) -> absl::StatusOr<OpenExport> {
      const std::shared_ptr<const Listing> now = directory_.view()->FindUid(key.first);
      if (!now) return absl::UnavailableError("the collection has been deleted");
      wire::Target target;
      target.set_shard(key.second);
      target.set_position(position);
      return ask_peer_(*now, target, errand);
    };
    auto replica = std::make_shared<Replica>(&nats_, premises_, name, ask_peer);
    const std::lock_guard lock(mutex_);
    replicas_[key] = std::move(replica);
  }
  return absl::OkStatus();
}

absl::Status Holdings::DestroyUnwanted(const View& view) {
  std::vector<std::shared_ptr<Replica>> unwanted;
  {
    const std::lock_guard lock(mutex_);
    std::erase_if(replicas_, [&](const auto& entry) {
      if (!IsWanted(view, entry.first)) unwanted.push_back(entry.second);
      return !unwanted.empty() && unwanted.back() == entry.second;
    });
  }
  for (const std::shared_ptr<Replica>& replica : unwanted) replica->Close();
  if (!std::exchange(unwanted, {}).empty()) {
    ReleaseFreeMemory();
    may_have_strays_ = true;
  }
  if (!may_have_strays_) return absl::OkStatus();
  KNN_ASSIGN_OR_RETURN(const std::vector<ReplicaName> stored, Stored());
  for (const ReplicaName& name : stored) {
    if (!IsWanted(view, {name.uid, name.shard})) KNN_RETURN_IF_ERROR(premises_.store->Destroy(name.ToString()));
  }
  may_have_strays_ = false;
  return absl::OkStatus();
}

void Holdings::SpreadSettings(const Errand& errand) {
  const std::shared_ptr<const View> view = directory_.view();
  for (const auto& [name, listing] : view->by_name) {
    for (uint32_t shard = 0; shard < listing->shard_count(); ++shard) {
      const std::shared_ptr<Replica> replica = Find(listing->uid, shard);
      if (replica && !replica->Propose(*listing->settings, errand).ok()) return;
    }
  }
}

void Holdings::Close() {
  const std::lock_guard lock(reconcile_mutex_);
  is_closed_ = true;
  for (const std::shared_ptr<Replica>& replica : All()) replica->Close();
}

std::vector<std::shared_ptr<Replica>> Holdings::All() const {
  std::vector<std::shared_ptr<Replica>> all;
  const std::lock_guard lock(mutex_);
  all.reserve(replicas_.size());
  for (const auto& [key, replica] : replicas_) all.push_back(replica);
  return all;
}

std::shared_ptr<Replica> Holdings::Find(const std::string& uid, uint32_t shard) const {
  const std::lock_guard lock(mutex_);
  const auto found = replicas_.find({uid, shard});
  return found == replicas_.end() ? nullptr : found->second;
}

absl::StatusOr<std::shared_ptr<Replica>> Holdings::Prepare(const wire::Target& target, const Errand& errand) {
  std::shared_ptr<Replica> replica = Find(target.uid(), target.shard());
  // A move relies on `latest`, so a replica that an earlier catalogue has condemned must not answer that.
  if (replica && !target.latest() && replica->place().settings() >= target.settings()) return replica;
  const Errand brief{.is_cancelled = errand.is_cancelled, .deadline = errand.deadline, .patience = 1s};
  const absl::StatusOr<std::shared_ptr<const View>> view = directory_.Reach(target.catalog(), brief);
  if (!view.ok()) return absl::AbortedError(view.status().message());
  if (!replica || (target.latest() && destroyed_at_ < target.catalog())) {
    // Whoever has the lock may be waiting for a replica's thread, and that for a call like this one on another node.
    const std::unique_lock lock(reconcile_mutex_, std::try_to_lock);
    if (!lock) return absl::AbortedError("it is busy starting and ending replicas");
    KNN_RETURN_IF_ERROR(ReconcileLocked());
    replica = Find(target.uid(), target.shard());
  }
  const std::shared_ptr<const Listing> listing = (*view)->FindUid(target.uid());
  if (!replica || !listing) return absl::UnavailableError("it does not hold the shard");
  if (replica->place().settings() < target.settings())
    KNN_RETURN_IF_ERROR(replica->Propose(*listing->settings, errand));
  return replica;
}

absl::StatusOr<Replica::Held> Holdings::Reach(const wire::Target& target, const Errand& errand) {
  KNN_ASSIGN_OR_RETURN(const std::shared_ptr<Replica> replica, Prepare(target, errand));
  return replica->Reach(target, errand);
}

absl::Status Holdings::Answer(const wire::AskRequest& request, wire::AskResponse& response, const Errand& errand) {
  KNN_ASSIGN_OR_RETURN(const std::shared_ptr<Replica> replica, Prepare(request.target(), errand));
  KNN_ASSIGN_OR_RETURN(Replica::Held held, replica->Reach(request.target(), errand));
  if (request.has_write()) {
    uint64_t position = 0;
    KNN_ASSIGN_OR_RETURN(*response.mutable_receipt(), replica->Propose(held, request.write(), errand, position));
    response.set_position(position);
    return absl::OkStatus();
  }
  KNN_RETURN_IF_ERROR(Read(request, held, *premises_.options.memory, errand, response));
  response.set_position(held.state->place.position());
  response.set_settings(held.state->place.settings());
  response.set_sequence(held.state->sequence);
  return absl::OkStatus();
}

absl::StatusOr<std::unique_ptr<Export>> Holdings::Open(const wire::ExportRequest& request, const Errand& errand) {
  KNN_ASSIGN_OR_RETURN(Replica::Held held, Reach(request.target(), errand));
  Batch receipts;
  if (request.receipts()) {
    const absl::StatusOr<std::shared_ptr<const State>> state = held.collection->StateWithReceipts(receipts);
    if (!state.ok()) return absl::UnavailableError(state.status().message());
    held.state = *state;
  }
  return ExportState(std::move(held.state), std::move(receipts));
}

}  // namespace knn::cluster
