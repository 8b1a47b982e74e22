// What a node can say of a collection, and of its cluster.
#pragma once

#include "knn/v1/cluster_service.pb.h"
#include "knn/v1/collection_service.pb.h"
#include "server/cluster/node.h"

namespace knn::cluster {

// Of all the shards together, with the aliases.
absl::StatusOr<v1::Collection> Describe(Node& node, const Listing& listing, bool in_full, const Errand& errand);
// Adds one shard's brief description to that of the others.
void AddShard(const v1::Collection& shard, v1::Collection& total);

// The nodes, and the replicas of `only` or, if that is null, of every collection. It asks no other node.
v1::GetClusterResponse DescribeCluster(const Node& node, const Listing* only);

}  // namespace knn::cluster
