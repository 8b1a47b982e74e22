// What `flat` is for some rows. Throughout, there is at least one row, they are in id order, and their space must
// outlive the finder.
#pragma once

#include "core/search/finder.h"

namespace knn {

// The scan that does the least work on a sample of the rows as queries.
BuiltFinder BuildScan(const Embedding& rows);

// A scan that is quick to build.
BuiltFinder BuildQuickScan(const Embedding& rows);

// How many times less work an index over floats must do than a scan of codes, to be worth its memory.
double WorthFloats(const Embedding& rows);

}  // namespace knn
