// The quick way to read the numbers that fill most tables.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <limits>
#include <string_view>

namespace knn::cli {

static_assert(std::endian::native == std::endian::little, "text is read a word at a time, first byte lowest");

inline constexpr uint64_t kEachByte = 0x0101010101010101;

// A text of 1 to 8 bytes, with zeros above them.
inline uint64_t LoadWord(std::string_view text) {
  const size_t size = text.size();
  if (size < 4) {
    const auto byte = [&](size_t i) { return uint64_t{static_cast<uint8_t>(text[i])} << (8 * i); };
    return byte(0) | byte(size / 2) | byte(size - 1);
  }
  uint32_t first = 0;
  uint32_t last = 0;
  std::memcpy(&first, text.data(), 4);
  std::memcpy(&last, text.data() + size - 4, 4);
  return first | uint64_t{last} << (8 * (size - 4));
}

// The top bit of each byte that is not 0 to 9, as a digit is once the bits of '0' are flipped.
inline uint64_t NonDigits(uint64_t word) { return ((word + kEachByte * 0x76) | word) & kEachByte * 0x80; }

// The number of points in a text that is otherwise up to 100 digits and perhaps a minus; or 2 for any other text. So
// below 2 it is a number of less than 1e100, which is much quicker to see than its value.
[[gnu::always_inline]] inline unsigned CountPoints(std::string_view text) {
  text.remove_prefix(!text.empty() && text[0] == '-' ? 1 : 0);
  if (text.empty() || text.size() > 100) return 2;
  unsigned points = 0;
  uint64_t strays = 0;
  const auto add = [&](uint64_t word) {
    const uint64_t others = NonDigits(word) >> 7;
    strays |= (word ^ kEachByte * ('.' ^ '0')) & others * 0xff;
    points += others * kEachByte >> 56;
  };
  const auto eight_at = [&](size_t at) { return LoadWord({text.data() + at, 8}) ^ kEachByte * '0'; };
  if (text.size() <= 8) {
    add((LoadWord(text) ^ kEachByte * '0') << (64 - 8 * text.size()));
  } else {
    size_t at = 0;
    for (; at + 8 < text.size(); at += 8) add(eight_at(at));
    add(eight_at(text.size() - 8) >> 8 * (at + 8 - text.size()));
  }
  return strays != 0 || points == text.size() ? 2 : points;
}

// Digits with perhaps a point among them, taken a word at a time so that no branch depends on how many there are.
struct Digits {
  int64_t value = 0;
  size_t count = 0;
  size_t points = 0;
  size_t before_point = 0;

  // Takes 1 to 8 more bytes, or returns false if they are anything else.
  [[gnu::always_inline]] bool Add(std::string_view text) {
    static constexpr std::array<int64_t, 9> kTens = {1,       10,        100,        1'000,      10'000,
                                                     100'000, 1'000'000, 10'000'000, 100'000'000};
    size_t size = text.size();
    uint64_t word = (LoadWord(text) ^ kEachByte * '0') << (64 - 8 * size);
    if (const uint64_t others = NonDigits(word); others != 0) {
      const int shift = std::countr_zero(others) - 7;
      if ((others & (others - 1)) != 0 || static_cast<uint8_t>(word >> shift) != ('.' ^ '0')) return false;
      const uint64_t before = word & ((uint64_t{1} << shift) - 1);
      word = (word >> shift >> 8 << 8 << shift) | before << 8;
      before_point = count + shift / 8 + size - 8;
      ++points;
      --size;
    }
    // Neighbouring digits join into twos, fours and then all eight.
    word = (word * 10 + (word >> 8)) & 0x00ff00ff00ff00ff;
    word = (word * 100 + (word >> 16)) & 0x0000ffff0000ffff;
    word = (word * 10'000 + (word >> 32)) & 0xffffffff;
    value = value * kTens[size] + static_cast<int64_t>(word);
    count += size;
    return true;
  }
};

// The value of up to 15 digits with perhaps a minus and a point, or NaN for any other text. Both the digits and the
// power of ten are exact in a double, so one division rounds as from_chars does.
[[gnu::always_inline]] inline double ShortDecimal(std::string_view text) {
  static constexpr std::array<double, 16> kPowers = {1,   1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                                     1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};
  static constexpr std::array<double, 2> kSigns = {1, -1};
  constexpr double kOther = std::numeric_limits<double>::quiet_NaN();
  const size_t minus = !text.empty() && text[0] == '-' ? 1 : 0;
  text.remove_prefix(minus);
  if (text.empty() || text.size() >= kPowers.size()) return kOther;
  Digits digits;
  if (text.size() > 8) {
    if (!digits.Add(text.substr(0, 8))) return kOther;
    text.remove_prefix(8);
  }
  if (!digits.Add(text) || digits.count == 0 || digits.points > 1) return kOther;
  const double whole = kSigns[minus] * static_cast<double>(digits.value);
  return digits.points == 0 ? whole : whole / kPowers[digits.count - digits.before_point];
}

}  // namespace knn::cli
