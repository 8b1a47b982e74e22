#pragma once

#include <cmath>
#include <cstddef>

namespace knn {

// How two rows' values combine into a length. The first four are norms of their gaps. The next two count differences,
// and obey the triangle inequality too. The negated product does not.
enum class Norm { kL1, kL2, kMax, kLp, kHamming, kJaccard, kDot };

constexpr bool IsCount(Norm norm) { return norm == Norm::kHamming || norm == Norm::kJaccard; }

// Jaccard distance, from the members of just one of two sets and those of either.
inline double JaccardOf(double differing, double either) { return either == 0 ? 0 : differing / either; }

struct Ruler {
  // A total is a length, but squared under L2.
  double LengthOf(double total) const { return norm == Norm::kL2 ? std::sqrt(total) : total; }

  Norm norm = Norm::kL2;
  double p = 0;  // For kLp.
  // A copy under kHamming or kJaccard holds words, each with a bit for 32 positions. If positions have over two values,
  // this many words in turn hold the bits of their codes.
  size_t planes = 1;
};

}  // namespace knn
