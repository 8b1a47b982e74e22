#pragma once

#include "core/search/finder.h"
#include "knn/v1/spec.pb.h"

namespace knn {

// A finder over a copy of the rows in float32, or in words under hamming and jaccard. The index is a tree or `flat`.
// There is at least one row, and their space must outlive the finder.
BuiltFinder BuildBlockFinder(const Embedding& rows, v1::Index::KindCase index);

}  // namespace knn
