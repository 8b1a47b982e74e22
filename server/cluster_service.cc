#include "server/cluster_service.h"

#include "knn/v1/cluster_service.grpc.pb.h"
#include "server/cluster/cluster.h"

namespace knn {
namespace {

using grpc::ServerContext;

class ClusterCalls final : public v1::ClusterService::Service {
 public:
  ClusterCalls(Dispatcher dispatcher, cluster::Cluster* cluster) : dispatcher_(dispatcher), cluster_(cluster) {}

  grpc::Status GetCluster(ServerContext* context, const v1::GetClusterRequest* request,
                          v1::GetClusterResponse* response) override {
    return Run("GetCluster", context, Lane::kControl,
               [&](Call& call) { return cluster_->Describe(*request, *response, call); });
  }

  grpc::Status MoveShard(ServerContext* context, const v1::MoveShardRequest* request,
                         v1::MoveShardResponse* /*response*/) override {
    return Run("MoveShard", context, Lane::kBuild, [&](Call& call) { return cluster_->MoveShard(*request, call); });
  }

  grpc::Status RemoveNode(ServerContext* context, const v1::RemoveNodeRequest* request,
                          v1::RemoveNodeResponse* /*response*/) override {
    return Run("RemoveNode", context, Lane::kControl,
               [&](Call& call) { return cluster_->RemoveNode(request->node(), call); });
  }

 private:
  grpc::Status Run(std::string_view method, ServerContext* context, Lane lane, Dispatcher::Handle handle) {
    return dispatcher_.Run(method, context, "", {lane}, [&](Call& call) {
      if (cluster_ != nullptr) return handle(call);
      return absl::FailedPreconditionError("this knnd is not part of a cluster; it was started without --cluster");
    });
  }

  Dispatcher dispatcher_;
  cluster::Cluster* cluster_;
};

}  // namespace

std::shared_ptr<grpc::Service> MakeClusterService(Dispatcher dispatcher, cluster::Cluster* cluster) {
  return std::make_shared<ClusterCalls>(dispatcher, cluster);
}

}  // namespace knn
