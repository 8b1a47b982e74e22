#include "server/cluster/metrics.h"

#include <algorithm>
#include <functional>
#include <iterator>
#include <string>

#include "server/metric_families.h"

namespace knn::cluster {

std::vector<prometheus::MetricFamily> MetricsOf(const v1::GetClusterResponse& cluster, bool is_ready) {
  std::vector<v1::Replica> own;
  std::copy_if(cluster.replicas().begin(), cluster.replicas().end(), std::back_inserter(own),
               [&](const v1::Replica& replica) { return replica.node() == cluster.node(); });
  const auto labels_of = [](const v1::Replica& replica) -> MetricLabels {
    return {{"collection", replica.collection()}, {"shard", std::to_string(replica.shard())}};
  };
  return {
      GaugeOfEach("knn_cluster_lag_records", "Records of its log that a replica has yet to apply.", own, labels_of,
                  &v1::Replica::lag),
      GaugeOfEach("knn_cluster_replica_stopped", "1 if a replica met a gap or damage in its log.", own, labels_of,
                  [](const v1::Replica& replica) { return replica.state() == v1::REPLICA_STATE_STOPPED; }),
      OneGauge("knn_cluster_nodes", "Nodes in the catalogue.", cluster.nodes_size()),
      OneGauge("knn_cluster_nodes_up", "Those that this node hears.",
               std::count_if(cluster.nodes().begin(), cluster.nodes().end(), std::mem_fn(&v1::Node::up))),
      OneGauge("knn_cluster_ready", "1 if this node has caught up.", is_ready),
  };
}

}  // namespace knn::cluster
