#pragma once

#include "core/index/index.h"

namespace knn {

// An index that scans every row. It keeps their order.
BuiltIndex BuildFlat(const Matrix& rows);

}  // namespace knn
