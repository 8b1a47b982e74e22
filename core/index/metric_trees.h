// The trees that prune by the triangle inequality. Each needs at least one row.
#pragma once

#include "core/index/index.h"
#include "core/metric/norm.h"

namespace knn {

// Splits across the line between two clusters of the rows, and bounds each part by a ball about its mean.
BuiltIndex BuildBallTree(const Matrix& rows, Ruler ruler);

// Splits by the distance from a vantage point, and bounds each part by its shell about that point. A node has no room
// for the shells of all the splits above a child, so the child's ball stands in for them.
BuiltIndex BuildVpTree(const Matrix& rows, Ruler ruler);

}  // namespace knn
