#include "server/gauges.h"

#include <ctime>
#include <functional>

namespace knn {
namespace {

using prometheus::MetricFamily;
using prometheus::MetricType;

template <typename Value>
MetricFamily PerCollection(const std::vector<v1::Collection>& collections, const char* name, const char* help,
                           Value value) {
  MetricFamily family{.name = name, .help = help, .type = MetricType::Gauge, .metric = {}};
  for (const v1::Collection& collection : collections) {
    prometheus::ClientMetric& metric = family.metric.emplace_back();
    metric.label.push_back({"collection", collection.name()});
    metric.gauge.value = static_cast<double>(std::invoke(value, collection));
  }
  return family;
}

MetricFamily Recalls(std::vector<v1::Collection> collections) {
  std::erase_if(collections, std::not_fn(&v1::Collection::has_measured_recall));
  return PerCollection(collections, "knn_collection_recall", "An approximate index's recall on held-out points.",
                       &v1::Collection::measured_recall);
}

MetricFamily Queues(std::span<const Gate> gates) {
  MetricFamily family{
      .name = "knn_calls_waiting", .help = "Calls that wait for their turn.", .type = MetricType::Gauge, .metric = {}};
  for (const Gate& gate : gates) {
    prometheus::ClientMetric& metric = family.metric.emplace_back();
    metric.label.push_back({"queue", std::string(gate.limits().calls)});
    metric.gauge.value = static_cast<double>(gate.waiting());
  }
  return family;
}

}  // namespace

MetricFamily SingleMetric(const char* name, const char* help, MetricType type, double value) {
  prometheus::ClientMetric metric;
  metric.gauge.value = metric.counter.value = value;
  return {.name = name, .help = help, .type = type, .metric = {metric}};
}

std::vector<MetricFamily> Gauges::Collect() const {
  using v1::Collection;
  const std::vector<Collection> all = backend_.ListHeld();
  MemoryBudget& memory = admission_.memory();
  return {
      PerCollection(all, "knn_collection_points", "Points.", &Collection::point_count),
      PerCollection(all, "knn_collection_segments", "Indexed segments.", &Collection::segment_count),
      PerCollection(all, "knn_collection_tail_points", "Recent points that are scanned.", &Collection::tail_size),
      PerCollection(all, "knn_collection_bytes", "Memory that points and indexes take.", &Collection::memory_bytes),
      PerCollection(all, "knn_collection_failed", "1 if the stored data could not be opened.",
                    [](const Collection& collection) { return !collection.failure().empty(); }),
      Recalls(all),
      Queues(admission_.gates()),
      SingleMetric("knn_memory_limit_bytes", "The memory limit.", MetricType::Gauge,
                   static_cast<double>(memory.limit())),
      SingleMetric("knn_memory_committed_bytes", "Memory in use or kept free. At the limit, writes are refused.",
                   MetricType::Gauge, static_cast<double>(memory.committed())),
      SingleMetric("process_resident_memory_bytes", "Resident memory.", MetricType::Gauge,
                   static_cast<double>(memory.resident())),
      SingleMetric("process_cpu_seconds_total", "User and system CPU time.", MetricType::Counter,
                   static_cast<double>(std::clock()) / CLOCKS_PER_SEC),
  };
}

}  // namespace knn
