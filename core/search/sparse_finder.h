#pragma once

#include "core/search/finder.h"

namespace knn {

// A finder of sparse vectors or token sets, through posting lists. There is at least one row, they are in id order, and
// their space must outlive the finder.
BuiltFinder BuildSparseFinder(const Embedding& rows);

}  // namespace knn
