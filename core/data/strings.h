// How bit vectors and strings are held as bytes.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace knn {

// Bits are packed as in v1::BitBatch.
inline size_t PackedBytes(size_t bits) { return (bits + 7) / 8; }
inline uint8_t MaskOfBit(size_t bit) { return 0x80 >> (bit % 8); }

// Strings are UTF-8.
inline bool StartsCharacter(char byte) { return (static_cast<uint8_t>(byte) & 0xC0) != 0x80; }
inline size_t CountCharacters(std::string_view text) { return std::ranges::count_if(text, StartsCharacter); }

}  // namespace knn
