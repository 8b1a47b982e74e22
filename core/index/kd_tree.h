#pragma once

#include "core/index/index.h"

namespace knn {

// A k-d tree whose nodes each gather about five levels of splits, and hold the bounding boxes of up to 32 children. One
// SIMD pass then stands for five unpredictable branches, and boxes prune more than splitting planes do. A leaf is one
// block. There must be at least one row.
BuiltIndex BuildKdTree(const Matrix& rows);

}  // namespace knn
