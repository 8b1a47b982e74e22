// Bounding how much two sets overlap by the bits that their members set.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "core/data/buffer.h"

namespace knn {

struct alignas(kCacheLine) Signature {
  static constexpr size_t kWords = 32;
  static constexpr size_t kBits = (kWords - 1) * 32;

  void Add(size_t bit) {
    words[bit / 32] |= uint32_t{1} << bit % 32;
    ++words.back();
  }
  uint32_t size() const { return words.back(); }

  std::array<uint32_t, kWords> words = {};  // The bits, and last the number of members.
};

struct Overlap {
  float share;  // The most members that the row may have in common with a query, over the sum of their sizes.
  uint32_t row;
};

// Writes those of `rows` whose share is at least `least`, and returns their number. That of two empty sets is 1.
size_t PassSignatures(const Signature* signatures, const Signature& query, float least, std::span<const uint32_t> rows,
                      Overlap* out);

}  // namespace knn
