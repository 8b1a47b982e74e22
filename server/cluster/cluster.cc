#include "server/cluster/cluster.h"

#include <prometheus/metric_family.h>

#include <utility>

#include "core/collection/names.h"
#include "core/data/status.h"
#include "server/cluster/call_errand.h"
#include "server/cluster/creation.h"
#include "server/cluster/description.h"
#include "server/cluster/keeper.h"
#include "server/cluster/metrics.h"
#include "server/cluster/peer_server.h"
#include "server/cluster/placement.h"
#include "server/cluster/sharded.h"

namespace knn::cluster {
namespace {

class Member final : public Cluster {
 public:
  Member(std::unique_ptr<Node> node, std::unique_ptr<PeerServer> server)
      : node_(std::move(node)), server_(std::move(server)), keeper_(node_.get(), server_->address()) {}

  Keeper& keeper() { return keeper_; }
  void ReportReadiness(std::function<void(bool)> tell) override { keeper_.ReportReadiness(std::move(tell)); }

  absl::StatusOr<std::unique_ptr<Served>> Find(const std::string& name, Call& call) override {
    return ServeSharded(node_.get(), name, &call);
  }

  absl::StatusOr<std::vector<v1::Collection>> List(const std::string& first, size_t limit, Call& call) override {
    CallErrand errand(&call);
    KNN_ASSIGN_OR_RETURN(std::shared_ptr<const View> view, errand.Begin(*node_));
    view = node_->directory->Refresh(Patience(errand).Left(500ms)).value_or(view);
    errand.patience = 1s;
    std::vector<v1::Collection> list;
    for (auto at = view->by_name.lower_bound(first); at != view->by_name.end() && list.size() < limit; ++at) {
      const absl::StatusOr<v1::Collection> described =
          cluster::Describe(*node_, *at->second, /*in_full=*/false, errand);
      if (absl::IsCancelled(described.status())) return described.status();
      if (absl::IsNotFound(described.status())) continue;
      list.push_back(described.value_or(v1::Collection()));
      list.back().set_name(at->first);
      list.back().set_failure(std::string(described.status().message()));
    }
    return list;
  }

  std::vector<v1::Collection> ListHeld() const override {
    std::vector<v1::Collection> list;
    const std::shared_ptr<const View> view = node_->directory->view();
    for (const auto& [name, listing] : view->by_name) {
      list.emplace_back().set_name(name);
      for (uint32_t shard = 0; shard < listing->shard_count(); ++shard) {
        const std::shared_ptr<Replica> replica = node_->holdings.Find(listing->uid, shard);
        if (const std::shared_ptr<Collection> held = replica ? replica->collection() : nullptr)
          AddShard(held->Describe(/*in_full=*/false), list.back());
      }
    }
    return list;
  }

  absl::Status CheckFree(const std::string& name) const override { return node_->directory->view()->CheckFree(name); }

  absl::StatusOr<v1::Collection> Create(const std::string& name, Seed seed, Call& call) override {
    CallErrand errand(&call);
    KNN_RETURN_IF_ERROR(errand.Begin(*node_).status());
    return Reconciled(cluster::Create(*node_, name, std::move(seed), errand));
  }

  absl::StatusOr<v1::Collection> Restore(const std::string& name, ByteSource backup, Call& call) override {
    CallErrand errand(&call);
    KNN_RETURN_IF_ERROR(errand.Begin(*node_).status());
    return Reconciled(cluster::Restore(*node_, name, backup, errand));
  }

  absl::Status Drop(const std::string& name, Call& call) override {
    CallErrand errand(&call);
    KNN_ASSIGN_OR_RETURN(const std::shared_ptr<const View> view, Latest(errand));
    KNN_ASSIGN_OR_RETURN(const std::shared_ptr<const Listing> listing, view->Find(name));
    if (listing->name != name) return IsOnlyAnAlias(name, listing->name);
    return Reconciled(cluster::Drop(*node_, listing->uid, wire::STAGE_LISTED, errand));
  }

  absl::Status SetAlias(const std::string& alias, const std::string& collection, Call& call) override {
    KNN_RETURN_IF_ERROR(CheckName("alias", alias));
    CallErrand errand(&call);
    KNN_RETURN_IF_ERROR(errand.Begin(*node_).status());
    return node_->directory->Change(errand, [&](const View& now, wire::Catalog& catalog) {
      KNN_ASSIGN_OR_RETURN(const std::shared_ptr<const Listing> listing, now.Find(collection));
      (*catalog.mutable_aliases())[alias] = listing->uid;
      return CheckRoomForAlias(alias, now.by_name.contains(alias), catalog.aliases_size());
    });
  }

  absl::Status DeleteAlias(const std::string& alias, Call& call) override {
    CallErrand errand(&call);
    KNN_ASSIGN_OR_RETURN(const std::shared_ptr<const View> view, Latest(errand));
    if (!view->catalog.aliases().contains(alias)) return NoSuchAlias(alias);
    return node_->directory->Change(errand, [&](const View& /*now*/, wire::Catalog& catalog) {
      catalog.mutable_aliases()->erase(alias);
      return absl::OkStatus();
    });
  }

  absl::Status Describe(const v1::GetClusterRequest& request, v1::GetClusterResponse& response, Call& call) override {
    CallErrand errand(&call);
    KNN_RETURN_IF_ERROR(errand.Begin(*node_).status());
    std::shared_ptr<const Listing> only;
    if (!request.collection().empty()) {
      KNN_ASSIGN_OR_RETURN(only, errand.Begin(*node_, request.collection()));
    }
    response = DescribeCluster(*node_, only.get());
    return absl::OkStatus();
  }

  absl::Status MoveShard(const v1::MoveShardRequest& request, Call& call) override {
    CallErrand errand(&call);
    KNN_ASSIGN_OR_RETURN(const std::shared_ptr<const Listing> listing, errand.Begin(*node_, request.collection()));
    return cluster::MoveShard(*node_, *listing, request, errand);
  }

  absl::Status RemoveNode(const std::string& name, Call& call) override {
    CallErrand errand(&call);
    KNN_RETURN_IF_ERROR(Latest(errand).status());
    return cluster::RemoveNode(*node_, name, errand);
  }

  std::vector<prometheus::MetricFamily> Collect() const override {
    return MetricsOf(DescribeCluster(*node_, nullptr), keeper_.is_ready());
  }

 private:
  absl::StatusOr<std::shared_ptr<const View>> Latest(CallErrand& errand) const {
    KNN_RETURN_IF_ERROR(errand.Begin(*node_).status());
    return node_->directory->Latest(errand);
  }

  // So that the call that made or deleted a collection is counted accordingly.
  template <typename Result>
  Result Reconciled(Result result) {
    keeper_.Reconcile().IgnoreError();
    return result;
  }

  const std::unique_ptr<Node> node_;
  const std::unique_ptr<PeerServer> server_;
  Keeper keeper_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Cluster>> Cluster::Join(const Options& options, Store* store,
                                                       const CollectionOptions& collections, Observer* observer,
                                                       const IsCancelled& is_stopping) {
  KNN_ASSIGN_OR_RETURN(const Secrets secrets, Secrets::Load(options));
  KNN_ASSIGN_OR_RETURN(std::unique_ptr<Nats> nats, Nats::Connect(options, secrets.key));
  KNN_ASSIGN_OR_RETURN(std::unique_ptr<Directory> directory, Directory::Open(nats.get(), store, options.node));
  auto node =
      std::make_unique<Node>(options, secrets, Premises{.store = store, .options = collections, .observer = observer},
                             std::move(nats), std::move(directory));
  KNN_ASSIGN_OR_RETURN(std::unique_ptr<PeerServer> server, PeerServer::Start(options, secrets, &node->holdings));
  auto member = std::make_unique<Member>(std::move(node), std::move(server));
  KNN_RETURN_IF_ERROR(member->keeper().AwaitJoining(is_stopping));
  return member;
}

}  // namespace knn::cluster
