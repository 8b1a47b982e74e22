#pragma once

#include <prometheus/collectable.h>
#include <prometheus/metric_family.h>

#include <vector>

#include "core/collection/catalog.h"
#include "server/admission.h"

namespace knn {

// The sizes of the collections, of the queues and of the process, read afresh at each scrape.
class Gauges final : public prometheus::Collectable {
 public:
  // Both must outlive the gauges.
  Gauges(const Catalog* catalog, const Admission* admission) : catalog_(*catalog), admission_(*admission) {}

  std::vector<prometheus::MetricFamily> Collect() const override;

 private:
  const Catalog& catalog_;
  const Admission& admission_;
};

}  // namespace knn
