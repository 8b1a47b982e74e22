#pragma once

#include <prometheus/collectable.h>
#include <prometheus/metric_family.h>

#include <vector>

#include "server/admission.h"
#include "server/backend.h"

namespace knn {

// The sizes of the collections, of the queues and of the process, read afresh at each scrape.
class Gauges final : public prometheus::Collectable {
 public:
  // Both must outlive the gauges.
  Gauges(const Backend* backend, const Admission* admission) : backend_(*backend), admission_(*admission) {}

  std::vector<prometheus::MetricFamily> Collect() const override;

 private:
  const Backend& backend_;
  const Admission& admission_;
};

}  // namespace knn
