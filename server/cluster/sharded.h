#pragma once

#include <memory>

#include "server/backend.h"
#include "server/cluster/node.h"

namespace knn::cluster {

// A collection of a cluster, with this node as the coordinator. The node and the call must outlive it.
absl::StatusOr<std::unique_ptr<Served>> ServeSharded(Node* node, const std::string& name, Call* call);

}  // namespace knn::cluster
