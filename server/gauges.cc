#include "server/gauges.h"

#include <ctime>
#include <functional>

#include "server/metric_families.h"

namespace knn {
namespace {

using prometheus::MetricFamily;

template <typename Value>
MetricFamily PerCollection(const std::vector<v1::Collection>& collections, const char* name, const char* help,
                           Value value) {
  const auto labels_of = [](const v1::Collection& collection) -> MetricLabels {
    return {{"collection", collection.name()}};
  };
  return GaugeOfEach(name, help, collections, labels_of, value);
}

MetricFamily Recalls(std::vector<v1::Collection> collections) {
  std::erase_if(collections, std::not_fn(&v1::Collection::has_measured_recall));
  return PerCollection(collections, "knn_collection_recall", "An approximate index's recall on held-out points.",
                       &v1::Collection::measured_recall);
}

MetricFamily Queues(std::span<const Gate> gates) {
  const auto labels_of = [](const Gate& gate) -> MetricLabels { return {{"queue", std::string(gate.limits().calls)}}; };
  return GaugeOfEach("knn_calls_waiting", "Calls that wait for their turn.", gates, labels_of, &Gate::waiting);
}

}  // namespace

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
      OneGauge("knn_memory_limit_bytes", "The memory limit.", memory.limit()),
      OneGauge("knn_memory_committed_bytes", "Memory in use or kept free. At the limit, writes are refused.",
               memory.committed()),
      OneGauge("process_resident_memory_bytes", "Resident memory.", memory.resident()),
      OneCounter("process_cpu_seconds_total", "User and system CPU time.",
                 static_cast<double>(std::clock()) / CLOCKS_PER_SEC),
  };
}

}  // namespace knn
