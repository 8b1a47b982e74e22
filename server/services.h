// The gRPC services. They only carry calls to the backend, through one wrapper for keys, status, timing and logs.
#pragma once

#include <memory>
#include <vector>

#include "server/cluster_service.h"
#include "server/dispatcher.h"

namespace knn {

// `cluster` is as for MakeClusterService.
std::vector<std::shared_ptr<grpc::Service>> MakeServices(Dispatcher dispatcher, cluster::Cluster* cluster);

}  // namespace knn
