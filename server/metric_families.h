// Metrics that are read at each scrape, rather than kept in a registry.
#pragma once

#include <prometheus/metric_family.h>

#include <functional>
#include <vector>

namespace knn {

using MetricLabels = std::vector<prometheus::ClientMetric::Label>;

// A series for each item, with the labels and the value that those two functions give for it.
template <typename Items, typename LabelsOf, typename ValueOf>
prometheus::MetricFamily GaugeOfEach(const char* name, const char* help, const Items& items, LabelsOf labels_of,
                                     ValueOf value_of) {
  prometheus::MetricFamily family{.name = name, .help = help, .type = prometheus::MetricType::Gauge, .metric = {}};
  for (const auto& item : items) {
    prometheus::ClientMetric& metric = family.metric.emplace_back();
    metric.label = labels_of(item);
    metric.gauge.value = static_cast<double>(std::invoke(value_of, item));
  }
  return family;
}

template <typename Number>
prometheus::MetricFamily OneGauge(const char* name, const char* help, Number value) {
  prometheus::ClientMetric metric;
  metric.gauge.value = static_cast<double>(value);
  return {.name = name, .help = help, .type = prometheus::MetricType::Gauge, .metric = {metric}};
}

inline prometheus::MetricFamily OneCounter(const char* name, const char* help, double value) {
  prometheus::ClientMetric metric;
  metric.counter.value = value;
  return {.name = name, .help = help, .type = prometheus::MetricType::Counter, .metric = {metric}};
}

}  // namespace knn
