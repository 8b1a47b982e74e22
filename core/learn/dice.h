#pragma once

#include <algorithm>
#include <cstdint>
#include <random>
#include <span>
#include <utility>
#include <vector>

namespace knn {

// Random choices that depend on the seed alone. The standard library's distributions differ between its versions.
class Dice {
 public:
  explicit Dice(uint64_t seed) : bits_(seed) {}

  // From 0 up to, but not including, `count` or 1.
  size_t Below(size_t count) { return bits_() % count; }
  double Share() { return static_cast<double>(bits_() >> 11) * 0x1p-53; }

  void Shuffle(std::span<uint32_t> values) {
    for (size_t left = values.size(); left > 1; --left) std::swap(values[left - 1], values[Below(left)]);
  }

  // Up to `most` of some ascending values, still ascending.
  std::vector<uint32_t> Sample(std::vector<uint32_t> values, size_t most) {
    if (values.size() <= most) return values;
    Shuffle(values);
    values.resize(most);
    std::ranges::sort(values);
    return values;
  }

 private:
  std::mt19937_64 bits_;
};

}  // namespace knn
