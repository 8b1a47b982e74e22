#include "core/metric/metric.h"

namespace knn {

MetricTraits TraitsOf(const v1::Metric& metric) {
  switch (metric.kind_case()) {
    case v1::Metric::kManhattan:
      return {.norm = Norm::kL1, .on_unit_vectors = false};
    case v1::Metric::kChebyshev:
      return {.norm = Norm::kMax, .on_unit_vectors = false};
    case v1::Metric::kCosine:
      return {.norm = Norm::kL2, .on_unit_vectors = true};
    case v1::Metric::kEuclidean:
    case v1::Metric::KIND_NOT_SET:
      break;
  }
  return {.norm = Norm::kL2, .on_unit_vectors = false};
}

}  // namespace knn
