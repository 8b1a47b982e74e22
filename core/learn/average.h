#pragma once

#include <span>

#include "knn/v1/query_service.pb.h"

namespace knn {

struct Observation {
  double value;
  double weight;
};

struct Estimate {
  double value;
  double deviation;  // The weighted population deviation about the weighted mean.
};

// The weighted mean or median of observations, at least one with weight. Overwrites them.
Estimate Average(std::span<Observation> observations, v1::Average average);

}  // namespace knn
