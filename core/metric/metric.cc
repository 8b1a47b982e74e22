#include "core/metric/metric.h"

namespace knn {

MetricTraits TraitsOf(const v1::Metric& metric) {
  switch (metric.kind_case()) {
    case v1::Metric::kManhattan:
      return {.ruler = {Norm::kL1}};
    case v1::Metric::kChebyshev:
      return {.ruler = {Norm::kMax}};
    case v1::Metric::kMinkowski: {
      const double p = metric.minkowski().p();
      return {.ruler = {p == 1 ? Norm::kL1 : p == 2 ? Norm::kL2 : std::isinf(p) ? Norm::kMax : Norm::kLp, p}};
    }
    case v1::Metric::kCosine:
      return {.ruler = {Norm::kL2}, .mapping = Mapping::kUnit};
    case v1::Metric::kMahalanobis:
      return {.ruler = {Norm::kL2}, .mapping = Mapping::kWhitened};
    case v1::Metric::kHaversine:
      return {.ruler = {Norm::kL2}, .mapping = Mapping::kSphere};
    case v1::Metric::kEuclidean:
    case v1::Metric::KIND_NOT_SET:
      break;
  }
  return {.ruler = {Norm::kL2}};
}

}  // namespace knn
