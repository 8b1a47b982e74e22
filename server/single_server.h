#pragma once

#include <memory>

#include "core/collection/catalog.h"
#include "core/collection/memory_budget.h"
#include "server/backend.h"

namespace knn {

// The collections of one catalogue. The budget must outlive it.
std::unique_ptr<Backend> MakeSingleServer(std::unique_ptr<Catalog> catalog, MemoryBudget* memory);

}  // namespace knn
