// The metric table: what the rest of the system needs to know about each metric.
#pragma once

#include "core/metric/norm.h"
#include "knn/v1/spec.pb.h"

namespace knn {

// What comes in front of the norm.
enum class Mapping {
  kNone,
  kUnit,      // Rows become unit vectors, and the distance is half their squared length apart.
  kWhitened,  // Gaps are multiplied by a matrix that undoes a covariance.
  kSphere,    // Places become points of the unit sphere, and the distance is the arc over their chord.
};

// Each metric is a norm behind a mapping, and its distance grows with that norm's length. So every index suits it.
struct MetricTraits {
  Ruler ruler;
  Mapping mapping = Mapping::kNone;
};

MetricTraits TraitsOf(const v1::Metric& metric);

}  // namespace knn
