#pragma once

#include <malloc.h>

namespace knn {

// Has malloc keep the few megabytes that a batch or a small build frees, as the kernel would otherwise fault them in
// again page by page for the next. Larger arrays still go straight back. Call before any thread starts.
inline void TuneAllocator() {
  mallopt(M_MMAP_THRESHOLD, 16 << 20);
  mallopt(M_TRIM_THRESHOLD, 32 << 20);
}

// Gives the kernel back what is free in the middle of the heap, as the pieces that a large build replaced are.
inline void ReleaseFreeMemory() { malloc_trim(0); }

}  // namespace knn
