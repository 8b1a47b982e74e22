#pragma once

#include "core/search/screen.h"

namespace knn {

// Bounds a sparse row's product with the query from above, by short hashes of its entries.
std::unique_ptr<const Screen> BuildSparseScreen(const Embedding& rows);

}  // namespace knn
