// Which index a collection's segments get.
#pragma once

#include "core/features/space.h"
#include "core/index/index.h"
#include "knn/v1/spec.pb.h"

namespace knn {

// The spec's index, with `auto` resolved.
v1::Index ChooseIndex(const Space& space);

// Builds that index. There is at least one row.
BuiltIndex BuildIndex(const Space& space, const Matrix& rows);

}  // namespace knn
