#pragma once

#include "core/search/screen.h"

namespace knn {

// Bounds a row by its byte codes, and first by those of its prefix where rows are long. Under kL1 or kL2.
std::unique_ptr<const Screen> BuildCodeScreen(const Embedding& rows);

}  // namespace knn
