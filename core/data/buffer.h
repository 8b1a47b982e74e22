#pragma once

#include <cstddef>
#include <cstring>
#include <span>
#include <vector>

namespace knn {

inline constexpr size_t kCacheLine = 64;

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

// Starts loading memory that will be read soon.
inline void Prefetch(const void* address) {
  __builtin_prefetch(address);
  asm volatile("");  // GCC otherwise takes a loop of prefetches for one with no effect, and drops it.
}

template <typename T>
void Prefetch(std::span<const T> values) {
  const std::span<const std::byte> bytes = std::as_bytes(values);
  for (size_t offset = 0; offset < bytes.size(); offset += kCacheLine) Prefetch(&bytes[offset]);
}

// A copy that makes no call for the few bytes of an id or a short row, so that the cache misses of many can overlap.
template <typename T>
void CopyShort(const T* from, size_t count, T* to) {
  const size_t size = count * sizeof(T);
  const auto* source = reinterpret_cast<const char*>(from);
  auto* target = reinterpret_cast<char*>(to);
  const auto copy_ends = [&](size_t part) {
    std::memcpy(target, source, part);
    std::memcpy(target + size - part, source + size - part, part);
  };
  if (size >= 8 && size <= 16) return copy_ends(8);
  if (size >= 4 && size < 8) return copy_ends(4);
  if (size > 16 && size <= 32) return copy_ends(16);
  if (size > 0) std::memcpy(target, source, size);
}

}  // namespace knn
