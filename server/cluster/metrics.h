#pragma once

#include <prometheus/metric_family.h>

#include <vector>

#include "knn/v1/cluster_service.pb.h"

namespace knn::cluster {

// What a node adds to /metrics, given the cluster as it describes it.
std::vector<prometheus::MetricFamily> MetricsOf(const v1::GetClusterResponse& cluster, bool is_ready);

}  // namespace knn::cluster
