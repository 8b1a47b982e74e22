// The metric and its own settings, from flags and for people.
#pragma once

#include <string>

#include "client/cli/flags.h"
#include "knn/v1/spec.pb.h"

namespace knn::cli {

// The metric that --metric names, without its settings. Nothing is chosen if the flag was not given.
v1::Metric NamedMetric(const MetricFlags& flags);

// Changes only what the flags give. Fails on a setting of another metric than the one that results.
void ApplyMetric(const MetricFlags& flags, v1::Metric* metric);

// Two metrics of one collection differ exactly when these texts do.
std::string DescribeMetric(const v1::Metric& metric);

}  // namespace knn::cli
