#pragma once

#include <zlib.h>

#include <cstdint>
#include <string_view>

namespace knn {

// The CRC-32 of `bytes`, or of them together with those that gave `before`.
inline uint32_t Crc32(std::string_view bytes, uint32_t before = 0) {
  // zlib would take a null pointer as a request to start over.
  return bytes.empty() ? before : crc32_z(before, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

}  // namespace knn
