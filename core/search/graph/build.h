#pragma once

#include "core/search/index_choice.h"

namespace knn {

// The part of BuildFinder for a graph: builds or extends it, tunes it, and reports on it in `choice`.
BuiltFinder BuildGraph(const Embedding& rows, const KeyedGraph* earlier, IndexChoice& choice);

}  // namespace knn
