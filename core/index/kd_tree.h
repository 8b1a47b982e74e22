#pragma once

#include "core/index/index.h"

namespace knn {

// A tree that splits across the axis of greatest variance and bounds each part by a box, which prunes more than the
// splitting planes would. There must be at least one row.
BuiltIndex BuildKdTree(const Matrix& rows);

// Just the order that the tree would put the rows in.
Buffer<uint32_t> KdOrder(const Matrix& rows);

}  // namespace knn
