#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>
#include <vector>

#include "client/cli/text/short_decimal.h"

namespace knn::cli {

// Remembers some of the short texts that it has been shown, which spares a column of categories nearly all its lookups.
class RecentTexts {
 public:
  // True only if the text has been shown before.
  bool Repeats(std::string_view text) {
    if (text.empty() || text.size() > 16) return false;
    const size_t half = std::min<size_t>(text.size(), 8);
    const Key key = {LoadWord(text.substr(0, half)), LoadWord(text.substr(text.size() - half)), text.size()};
    if (slots_.empty()) slots_.resize(size_t{1} << kSlotBits);
    Key& slot = slots_[(key.front + 2 * key.back + key.size) * kGoldenRatio >> (64 - kSlotBits)];
    if (slot == key) return true;
    slot = key;
    return false;
  }

 private:
  static constexpr int kSlotBits = 8;
  static constexpr uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;

  // Between them, the two words hold every byte.
  struct Key {
    uint64_t front = 0;
    uint64_t back = 0;
    size_t size = 0;

    bool operator==(const Key&) const = default;
  };

  std::vector<Key> slots_;
};

}  // namespace knn::cli
