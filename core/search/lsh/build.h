#pragma once

#include "core/search/index_choice.h"

namespace knn {

// Chooses a shape, builds the tables, calibrates them against the exact scan, and says how they did in `choice`. The
// rows are as for BuildFinder. A few are scanned instead.
BuiltFinder BuildLsh(const Embedding& given, IndexChoice& choice);

}  // namespace knn
