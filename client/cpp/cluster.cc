// The calls of ClusterService, and the write token.
#include "client/cpp/client.h"
#include "client/cpp/transport.h"

namespace knn::client {

std::string Client::Token() const { return transport_->token().text(); }

absl::Status Client::AddToken(std::string_view token) const { return transport_->token().Add(token); }

absl::StatusOr<v1::GetClusterResponse> Client::GetCluster(const std::string& collection) const {
  v1::GetClusterRequest request;
  request.set_collection(collection);
  v1::GetClusterResponse reply;
  if (absl::Status status = transport_->Call("ClusterService/GetCluster", request, &reply); !status.ok()) return status;
  return reply;
}

absl::Status Client::MoveShard(const v1::MoveShardRequest& request) const {
  v1::MoveShardResponse reply;
  return transport_->Call("ClusterService/MoveShard", request, &reply);
}

absl::Status Client::RemoveNode(const std::string& node) const {
  v1::RemoveNodeRequest request;
  request.set_node(node);
  v1::RemoveNodeResponse reply;
  return transport_->Call("ClusterService/RemoveNode", request, &reply);
}

}  // namespace knn::client
