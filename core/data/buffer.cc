#include "core/data/buffer.h"

#include <sys/mman.h>

#include <new>

namespace knn {
namespace {

constexpr size_t kHugePage = size_t{2} << 20;

size_t Alignment(size_t bytes) { return bytes < kHugePage ? kCacheLine : kHugePage; }

}  // namespace

void* AllocateBuffer(size_t bytes) {
  void* memory = ::operator new(bytes, std::align_val_t{Alignment(bytes)});
  // Searches jump about in these arrays, so fewer pages mean fewer TLB misses. A refusal only costs speed.
  if (bytes >= kHugePage) madvise(memory, bytes / kHugePage * kHugePage, MADV_HUGEPAGE);
  return memory;
}

void FreeBuffer(void* memory, size_t bytes) { ::operator delete(memory, std::align_val_t{Alignment(bytes)}); }

}  // namespace knn
