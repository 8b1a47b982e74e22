#pragma once

#include <cstddef>
#include <utility>
#include <vector>

namespace knn {

void* AllocateBuffer(size_t bytes);
void FreeBuffer(void* memory, size_t bytes);

template <typename T>
struct BufferAllocator {
  using value_type = T;

  BufferAllocator() = default;
  template <typename U>
  explicit BufferAllocator(const BufferAllocator<U>& /*other*/) {}

  T* allocate(size_t count) { return static_cast<T*>(AllocateBuffer(count * sizeof(T))); }
  void deallocate(T* memory, size_t count) { FreeBuffer(memory, count * sizeof(T)); }
  template <typename U>
  void construct(U* place) {
    new (place) U;
  }
  bool operator==(const BufferAllocator&) const = default;
};

// A vector for bulk numbers: aligned to a cache line, on huge pages when it is large, and not zeroed when it grows.
template <typename T>
using Buffer = std::vector<T, BufferAllocator<T>>;

template <typename T, typename Allocator>
size_t BytesOf(const std::vector<T, Allocator>& values) {
  return values.capacity() * sizeof(T);
}

}  // namespace knn
