#pragma once

#include <vector>

#include "core/search/examiner.h"
#include "core/search/lsh/lsh_finder.h"

namespace knn {

// The lengths from some held-out queries to their tenth neighbour, and to all rows.
struct LengthProfile {
  struct Band {
    double length;
    double rows;  // About this many are about that far.
  };
  struct Case {
    double near;
    std::vector<Band> bands;
  };

  LengthProfile(const Embedding& rows, const Examiner& examiner);

  std::vector<Case> cases;
  std::vector<double> nears;  // Of all the queries, ascending.
  // The medians.
  double near = 0;
  double far = 0;
};

// Fills in the hashes, the tables and the width that the settings leave open, so that a query reaches its recall with
// the least work. More tables count against a shape a little, for their memory.
LshShape ChooseShape(const Embedding& rows, const v1::Index::Lsh& settings, const LengthProfile& profile,
                     uint64_t row_work);

}  // namespace knn
