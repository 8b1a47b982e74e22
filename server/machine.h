// Fitting the process to the machine or container that it runs in.
#pragma once

#include <cstddef>

namespace knn {

// The processors that this process may run on, or its container's CPU quota rounded up if that is less.
size_t UsableCores();

// The machine's memory, or its container's limit if that is less.
size_t UsableMemory();

// The memory that this process has now.
size_t ResidentBytes();

// Each of malloc's arenas keeps some free memory, so a small limit allows few. Call before any thread starts.
void FitArenasTo(size_t memory_limit);

// Raises the limit on open files as far as it is allowed to go. Each collection keeps several open.
void RaiseOpenFileLimit();

}  // namespace knn
