#pragma once

#include <memory>

#include "server/dispatcher.h"

namespace grpc {
class Service;
}

namespace knn {

namespace cluster {
class Cluster;
}

// The cluster must outlive the service. It is null on a single server.
std::shared_ptr<grpc::Service> MakeClusterService(Dispatcher dispatcher, cluster::Cluster* cluster);

}  // namespace knn
