#pragma once

#include <cmath>

namespace knn {

// How the gaps along the axes combine into a length.
enum class Norm { kL1, kL2, kMax, kLp };

struct Ruler {
  // A total is a length, but squared under L2.
  double LengthOf(double total) const { return norm == Norm::kL2 ? std::sqrt(total) : total; }

  Norm norm = Norm::kL2;
  double p = 0;  // For kLp.
};

}  // namespace knn
