// Changing which nodes there are, and which hold each shard.
#pragma once

#include <string>

#include "knn/v1/cluster_service.pb.h"
#include "server/cluster/node.h"

namespace knn::cluster {

// Gives a new entry's shards to the nodes that are up and hold the fewest.
absl::Status Place(const Node& node, const View& view, const v1::CollectionSpec& spec, wire::Entry& entry);

// These two are as in ClusterService.
absl::Status MoveShard(Node& node, const Listing& listing, const v1::MoveShardRequest& request, Errand& errand);
absl::Status RemoveNode(Node& node, const std::string& name, Errand& errand);

}  // namespace knn::cluster
