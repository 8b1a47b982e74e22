#pragma once

#include <prometheus/collectable.h>

#include <functional>
#include <memory>
#include <string>

#include "core/collection/options.h"
#include "core/store/store.h"
#include "knn/v1/cluster_service.pb.h"
#include "server/backend.h"
#include "server/cluster/options.h"

namespace knn::cluster {

// This knnd as a node of a cluster, which takes any call for any collection. docs/cluster.md says how. Thread-safe.
class Cluster : public Backend, public prometheus::Collectable {
 public:
  // The store, the observer and the memory budget must outlive it. It returns within a few seconds, joined or not.
  static absl::StatusOr<std::unique_ptr<Cluster>> Join(const Options& options, Store* store,
                                                       const CollectionOptions& collections, Observer* observer,
                                                       const IsCancelled& is_stopping);

  // As Keeper's.
  virtual void ReportReadiness(std::function<void(bool)> tell) = 0;

  // These three are ClusterService's.
  virtual absl::Status Describe(const v1::GetClusterRequest& request, v1::GetClusterResponse& response, Call& call) = 0;
  virtual absl::Status MoveShard(const v1::MoveShardRequest& request, Call& call) = 0;
  virtual absl::Status RemoveNode(const std::string& name, Call& call) = 0;
};

}  // namespace knn::cluster
