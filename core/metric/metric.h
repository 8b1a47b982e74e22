// The metric table: what the rest of the system needs to know about each metric.
#pragma once

#include "core/metric/norm.h"
#include "knn/v1/spec.pb.h"

namespace knn {

struct MetricTraits {
  Norm norm;
  // Rows are made unit vectors, and the distance is half their squared length apart.
  bool on_unit_vectors;
};

// The metric must have its kind set.
MetricTraits TraitsOf(const v1::Metric& metric);

}  // namespace knn
