#pragma once

#include "core/search/finder.h"

namespace knn {

BuiltFinder BuildCodeFinder(const Embedding& rows);

}  // namespace knn
