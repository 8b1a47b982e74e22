#include "server/cluster/router.h"

#include <algorithm>
#include <future>
#include <tuple>
#include <utility>

#include "core/collection/names.h"
#include "core/data/status.h"

namespace knn::cluster {
namespace {

// A node that has failed a call comes last for this long.
constexpr Clock::duration kSuspicion = 2s;

bool IsWorthAnother(const absl::Status& status) { return absl::IsUnavailable(status) || absl::IsAborted(status); }

void Aim(const Listing& listing, const Errand& errand, wire::Target& target) {
  target.set_uid(listing.uid);
  target.set_catalog(listing.catalog);
  if (errand.needed.empty()) return;
  target.set_position(std::max(target.position(), errand.needed[Token::KeyOfShard(listing.uid, target.shard())]));
}

}  // namespace

absl::StatusOr<std::vector<wire::AskResponse>> AllOf(Router::Answers answers) {
  std::vector<wire::AskResponse> responses;
  for (absl::StatusOr<wire::AskResponse>& answer : answers) {
    KNN_RETURN_IF_ERROR(answer.status());
    responses.push_back(*std::move(answer));
  }
  return responses;
}

std::vector<std::string> Router::Ranked(const Listing& listing, uint32_t shard) const {
  std::vector<std::tuple<int, size_t, std::string>> ranked;
  const size_t own = std::hash<std::string>()(directory_.node()) + shard;
  for (const std::string& node : listing.holders[shard]) {
    int rank = roster_.IsReady(node, listing.uid, shard) ? 0 : 2;
    if (node != directory_.node()) {
      const std::lock_guard lock(mutex_);
      const auto failed = failed_at_.find(node);
      rank += failed != failed_at_.end() && Clock::now() - failed->second < kSuspicion ? 4 : 1;
    }
    ranked.emplace_back(rank, (std::hash<std::string>()(node) ^ own) * 0x9E3779B97F4A7C15, node);
  }
  std::ranges::sort(ranked);
  std::vector<std::string> nodes;
  nodes.reserve(ranked.size());
  for (auto& [rank, order, node] : ranked) nodes.push_back(std::move(node));
  return nodes;
}

std::string Router::AddressOf(const std::string& node) const {
  const std::shared_ptr<const View> view = directory_.view();
  const auto found = view->catalog.nodes().find(node);
  return found == view->catalog.nodes().end() ? "" : found->second.peer_address();
}

void Router::Suspect(const std::string& node) {
  const std::lock_guard lock(mutex_);
  failed_at_[node] = Clock::now();
}

absl::Status Router::TryHolders(const Listing& listing, uint32_t shard, const Errand& errand, Attempt attempt) {
  Patience patience(errand);
  std::shared_ptr<const Listing> newer;
  for (const Listing* now = &listing;; now = newer.get()) {
    absl::Status why = absl::UnavailableError(now->Describe(shard) + " has no replica");
    bool may_yet = false;
    for (const std::string& node : Ranked(*now, shard)) {
      absl::Status status = attempt(*now, node);
      if (!IsWorthAnother(status)) return status;
      if (absl::IsUnavailable(status)) Suspect(node);
      if (!may_yet) why = At(fmt::format("{} is unavailable: node {}", now->Describe(shard), Quote(node)), status);
      may_yet |= absl::IsAborted(status);
      KNN_RETURN_IF_ERROR(patience.Check(why));
    }
    // It may have been moved or deleted.
    if (!may_yet) directory_.Refresh(patience.Left(500ms)).IgnoreError();
    const std::vector<std::string> tried = now->holders[shard];
    newer = directory_.view()->FindUid(listing.uid);
    if (!newer) return WasDeleted(listing.name);
    if (!may_yet && newer->holders[shard] == tried) return why;
    KNN_RETURN_IF_ERROR(patience.Pause(why));
  }
}

absl::Status Router::AskNode(const Listing& listing, const std::string& node, wire::AskRequest& request,
                             wire::AskResponse& response, const Errand& errand) {
  Aim(listing, errand, *request.mutable_target());
  response.Clear();
  if (node == directory_.node()) return holdings_.Answer(request, response, errand);
  return peers_.Ask(AddressOf(node), request, &response, errand)->Await();
}

absl::StatusOr<wire::AskResponse> Router::Ask(const Listing& listing, wire::AskRequest& request, const Errand& errand) {
  wire::AskResponse response;
  KNN_RETURN_IF_ERROR(TryHolders(
      listing, request.target().shard(), errand,
      [&](const Listing& now, const std::string& node) { return AskNode(now, node, request, response, errand); }));
  return response;
}

absl::StatusOr<std::vector<wire::AskResponse>> Router::ReadAll(const Listing& listing, wire::AskRequest& request,
                                                               const Errand& errand) {
  const uint32_t count = listing.shard_count();
  const auto turn_to = [&](uint32_t shard) -> wire::AskRequest& {
    request.mutable_target()->set_shard(shard);
    request.mutable_target()->clear_position();
    Aim(listing, errand, *request.mutable_target());
    return request;
  };
  std::vector<wire::AskResponse> responses(count);
  std::vector<std::string> nodes(count);
  std::vector<std::unique_ptr<PendingAsk>> pending(count);
  for (uint32_t shard = 0; shard < count; ++shard) {
    const std::vector<std::string> ranked = Ranked(listing, shard);
    if (ranked.empty() || ranked[0] == directory_.node()) continue;
    nodes[shard] = ranked[0];
    pending[shard] = peers_.Ask(AddressOf(ranked[0]), turn_to(shard), &responses[shard], errand);
  }
  // The other nodes work while this one does.
  for (const bool is_remote : {false, true}) {
    for (uint32_t shard = 0; shard < count; ++shard) {
      if ((pending[shard] != nullptr) != is_remote) continue;
      if (is_remote) {
        absl::Status status = pending[shard]->Await();
        if (status.ok()) continue;
        if (!IsWorthAnother(status)) return status;
        Suspect(nodes[shard]);
      }
      KNN_ASSIGN_OR_RETURN(responses[shard], Ask(listing, turn_to(shard), errand));
    }
  }
  return responses;
}

Router::Answers Router::AskEach(const Listing& listing, std::vector<wire::AskRequest> requests, const Errand& errand) {
  std::vector<std::future<absl::StatusOr<wire::AskResponse>>> futures;
  futures.reserve(requests.size());
  for (wire::AskRequest& request : requests) {
    futures.push_back(std::async(futures.empty() ? std::launch::deferred : std::launch::async,
                                 [&] { return Ask(listing, request, errand); }));
  }
  Answers answers;
  for (auto& future : futures) answers.push_back(future.get());
  return answers;
}

absl::StatusOr<std::vector<wire::AskResponse>> Router::AskEverywhere(const Listing& listing,
                                                                     const wire::AskRequest& request,
                                                                     const Errand& errand) {
  std::vector<wire::AskRequest> requests(listing.shard_count(), request);
  for (uint32_t shard = 0; shard < requests.size(); ++shard) requests[shard].mutable_target()->set_shard(shard);
  KNN_ASSIGN_OR_RETURN(std::vector<wire::AskResponse> responses, AllOf(AskEach(listing, requests, errand)));

  // The others have been at it since the same moment, or have yet to be told.
  std::vector<std::future<void>> others;
  for (uint32_t shard = 0; shard < requests.size(); ++shard) {
    requests[shard].mutable_target()->set_position(responses[shard].position());
    requests[shard].mutable_target()->clear_latest();
    for (const std::string& node : listing.holders[shard]) {
      // A new collection's replicas have not been reported yet.
      const wire::ReplicaReport replica = roster_.Of(node, listing.uid, shard).value_or(wire::ReplicaReport());
      if (!roster_.Of(node) || (replica.position() > 0 && replica.state() != v1::REPLICA_STATE_READY)) continue;
      others.push_back(std::async(std::launch::async, [&, own = requests[shard]]() mutable {
        wire::AskResponse ignored;
        AskNode(listing, node, own, ignored, errand).IgnoreError();
      }));
    }
  }
  for (std::future<void>& other : others) other.get();
  return responses;
}

std::shared_ptr<const State> Router::LocalState(const Listing& listing, const Errand& errand) {
  if (listing.shard_count() > 1 || !roster_.IsReady(directory_.node(), listing.uid, 0)) return nullptr;
  wire::Target target;
  Aim(listing, errand, target);
  const absl::StatusOr<Replica::Held> held = holdings_.Reach(target, errand);
  return held.ok() ? held->state : nullptr;
}

absl::StatusOr<OpenExport> Router::Open(const Listing& listing, wire::Target target, bool for_replica,
                                        const Errand& errand) {
  wire::ExportRequest request;
  *request.mutable_target() = std::move(target);
  request.set_receipts(for_replica);
  OpenExport opened;
  KNN_RETURN_IF_ERROR(
      TryHolders(listing, request.target().shard(), errand, [&](const Listing& now, const std::string& node) {
        Aim(now, errand, *request.mutable_target());
        const bool is_here = node == directory_.node();
        if (is_here && for_replica) return absl::UnavailableError("it is the one that needs it");
        KNN_ASSIGN_OR_RETURN(std::unique_ptr<Export> parts,
                             is_here ? holdings_.Open(request, errand) : peers_.Open(AddressOf(node), request, errand));
        KNN_ASSIGN_OR_RETURN(opened, OpenExport::Of(std::move(parts)));
        return absl::OkStatus();
      }));
  return opened;
}

}  // namespace knn::cluster
