// Fitting the process to the machine or container that it runs in.
#pragma once

#include <cstddef>

namespace knn {

// The processors that this process may run on, or its container's CPU quota rounded up if that is less.
size_t UsableCores();

// Raises the limit on open files as far as it is allowed to go. Each collection keeps several open.
void RaiseOpenFileLimit();

}  // namespace knn
