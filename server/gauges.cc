#include "server/gauges.h"

#include <unistd.h>

#include <ctime>
#include <fstream>
#include <functional>

#include "knn/v1/limits.h"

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

MetricFamily Single(const char* name, const char* help, MetricType type, double value) {
  prometheus::ClientMetric metric;
  metric.gauge.value = metric.counter.value = value;
  return {.name = name, .help = help, .type = type, .metric = {metric}};
}

double ResidentBytes() {
  double total_pages = 0;
  double resident_pages = 0;
  std::ifstream("/proc/self/statm") >> total_pages >> resident_pages;
  return resident_pages * static_cast<double>(sysconf(_SC_PAGESIZE));
}

}  // namespace

std::vector<MetricFamily> Gauges::Collect() const {
  using v1::Collection;
  const std::vector<Collection> all = catalog_.List("", limits::kCollections);
  return {
      PerCollection(all, "knn_collection_points", "Points.", &Collection::point_count),
      PerCollection(all, "knn_collection_segments", "Indexed segments.", &Collection::segment_count),
      PerCollection(all, "knn_collection_tail_points", "Recent points that are scanned.", &Collection::tail_size),
      PerCollection(all, "knn_collection_bytes", "Memory that points and indexes take.", &Collection::memory_bytes),
      PerCollection(all, "knn_collection_failed", "1 if the stored data could not be opened.",
                    [](const Collection& collection) { return !collection.failure().empty(); }),
      Recalls(all),
      Single("process_resident_memory_bytes", "Resident memory.", MetricType::Gauge, ResidentBytes()),
      Single("process_cpu_seconds_total", "User and system CPU time.", MetricType::Counter,
             static_cast<double>(std::clock()) / CLOCKS_PER_SEC),
  };
}

}  // namespace knn
