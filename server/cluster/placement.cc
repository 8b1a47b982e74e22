#include "server/cluster/placement.h"

#include <algorithm>
#include <map>
#include <tuple>
#include <vector>

#include "absl/strings/str_join.h"
#include "core/collection/names.h"
#include "core/data/status.h"

namespace knn::cluster {
namespace {

constexpr size_t kUsualReplicas = 2;

absl::Status CheckKnown(const View& view, const std::string& name) {
  if (view.catalog.nodes().contains(name)) return absl::OkStatus();
  return Error(absl::StatusCode::kNotFound, "there is no node {}; the nodes are {}", Quote(name),
               absl::StrJoin(view.nodes, ", "));
}

using Holders = google::protobuf::RepeatedPtrField<std::string>;

bool Has(const Holders& holders, const std::string& name) {
  return std::count(holders.begin(), holders.end(), name) > 0;
}

absl::Status ChangeHolders(Node& node, const Listing& listing, uint32_t shard, Errand& errand,
                           absl::FunctionRef<absl::Status(const View&, Holders&)> change) {
  return node.directory->Change(errand, [&](const View& now, wire::Catalog& catalog) {
    if (!now.FindUid(listing.uid)) return WasDeleted(listing.name);
    return change(
        now, *catalog.mutable_collections()->at(listing.uid).mutable_shards(static_cast<int>(shard))->mutable_nodes());
  });
}

// It takes as long as the copy does.
absl::Status AwaitReplica(Node& node, const Listing& listing, uint32_t shard, const std::string& holder,
                          const Errand& errand) {
  Patience in_all(errand, std::chrono::days(1));
  std::optional<Patience> unheard(std::in_place, errand);
  while (true) {
    KNN_ASSIGN_OR_RETURN(const std::shared_ptr<const Listing> now, node.Renew(listing));
    wire::AskRequest request;
    request.mutable_target()->set_shard(shard);
    request.mutable_target()->set_latest(true);
    wire::AskResponse response;
    absl::Status status = node.router.AskNode(*now, holder, request, response, errand);
    if (status.ok()) return status;
    const absl::Status why =
        At(fmt::format("node {} has not caught up; ask for the move again", Quote(holder)), status);
    if (absl::IsAborted(status)) unheard.emplace(errand);
    KNN_RETURN_IF_ERROR(unheard->Check(why));
    KNN_RETURN_IF_ERROR(in_all.Pause(why));
  }
}

}  // namespace

absl::Status Place(const Node& node, const View& view, const v1::CollectionSpec& spec, wire::Entry& entry) {
  const uint32_t shards = std::max(spec.shard_count(), 1U);
  entry.set_everywhere(shards == 1 && spec.replica_count() == 0);
  if (spec.replica_count() > view.nodes.size()) {
    return Error(absl::StatusCode::kFailedPrecondition, "replica_count is {}, but the cluster has {} nodes",
                 spec.replica_count(), view.nodes.size());
  }
  std::map<std::string, size_t> held;
  for (const auto& [uid, listing] : view.by_uid) {
    for (const std::vector<std::string>& holders : listing->holders) {
      for (const std::string& holder : holders) ++held[holder];
    }
  }
  const size_t replicas = entry.everywhere()         ? 0
                          : spec.replica_count() > 0 ? spec.replica_count()
                                                     : std::min(kUsualReplicas, view.nodes.size());
  entry.set_replica_count(replicas);
  std::map<std::string, size_t> given;  // Of this collection, which is spread evenly whatever else the nodes hold.
  std::map<std::string, bool> is_down;
  for (const std::string& name : view.nodes) is_down[name] = node.roster.Of(name) == nullptr;
  for (uint32_t shard = 0; shard < shards; ++shard) {
    std::vector<std::string> chosen = view.nodes;
    std::ranges::stable_sort(
        chosen, {}, [&](const std::string& name) { return std::tuple(is_down[name], given[name], held[name]); });
    chosen.resize(replicas);
    for (const std::string& name : chosen) ++given[name];
    entry.add_shards()->mutable_nodes()->Add(chosen.begin(), chosen.end());
  }
  return absl::OkStatus();
}

absl::Status MoveShard(Node& node, const Listing& listing, const v1::MoveShardRequest& request, Errand& errand) {
  const uint32_t shard = request.shard();
  const std::string& from = request.from_node();
  const std::string& to = request.to_node();
  if (shard >= listing.shard_count()) return Invalid("shard is {}; expected 0 to {}", shard, listing.shard_count() - 1);
  if (from.empty() || to.empty() || from == to) return Invalid("from_node and to_node must name two nodes");
  if (listing.is_everywhere) {
    return Error(absl::StatusCode::kFailedPrecondition, "every node holds collection {}", Quote(listing.name));
  }
  KNN_RETURN_IF_ERROR(ChangeHolders(node, listing, shard, errand, [&](const View& now, Holders& holders) {
    KNN_RETURN_IF_ERROR(CheckKnown(now, from));
    KNN_RETURN_IF_ERROR(CheckKnown(now, to));
    const auto refuse = [&](const std::string& name, std::string_view why) {
      return Error(absl::StatusCode::kFailedPrecondition, "node {} {} {}", Quote(name), why, listing.Describe(shard));
    };
    if (Has(holders, to)) {
      // A move that was cut short has left one replica more than there should be.
      const bool is_under_way =
          std::cmp_greater(holders.size(), now.catalog.collections().at(listing.uid).replica_count());
      return is_under_way || !Has(holders, from) ? absl::OkStatus() : refuse(to, "already holds");
    }
    if (!Has(holders, from)) return refuse(from, "does not hold");
    if (!node.roster.Of(to)) return refuse(to, "is down, and cannot take");
    *holders.Add() = to;
    return absl::OkStatus();
  }));
  KNN_RETURN_IF_ERROR(AwaitReplica(node, listing, shard, to, errand));
  return ChangeHolders(node, listing, shard, errand, [&](const View& now, Holders& holders) {
    if (!Has(holders, from)) return absl::OkStatus();
    if (!Has(holders, to) ||
        std::cmp_less_equal(holders.size(), now.catalog.collections().at(listing.uid).replica_count()))
      return absl::AbortedError("another move of this shard came between; try again");
    holders.erase(std::find(holders.begin(), holders.end(), from));
    return absl::OkStatus();
  });
}

absl::Status RemoveNode(Node& node, const std::string& name, Errand& errand) {
  KNN_RETURN_IF_ERROR(CheckKnown(*node.directory->view(), name));
  return node.directory->Change(errand, [&](const View& now, wire::Catalog& catalog) {
    if (node.roster.Of(name))
      return Error(absl::StatusCode::kFailedPrecondition, "node {} is up; stop it first", Quote(name));
    for (const auto& [uid, listing] : now.by_uid) {
      for (uint32_t shard = 0; !listing->is_everywhere && shard < listing->shard_count(); ++shard) {
        if (!listing->IsHeld(shard, name)) continue;
        return Error(absl::StatusCode::kFailedPrecondition, "node {} holds {}; move that first", Quote(name),
                     listing->Describe(shard));
      }
    }
    catalog.mutable_nodes()->erase(name);
    return absl::OkStatus();
  });
}

}  // namespace knn::cluster
