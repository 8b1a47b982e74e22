#pragma once

#include <prometheus/collectable.h>
#include <prometheus/metric_family.h>

#include <vector>

#include "core/collection/catalog.h"

namespace knn {

// The sizes of the collections and of the process, read afresh at each scrape.
class Gauges final : public prometheus::Collectable {
 public:
  // The catalogue must outlive the gauges.
  explicit Gauges(const Catalog* catalog) : catalog_(*catalog) {}

  std::vector<prometheus::MetricFamily> Collect() const override;

 private:
  const Catalog& catalog_;
};

}  // namespace knn
