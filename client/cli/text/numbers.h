// Numbers as text, in no locale.
#pragma once

#include <array>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <optional>
#include <string_view>

#include "absl/strings/ascii.h"
#include "client/cli/text/short_decimal.h"

namespace knn::cli {

// The shortest text that reads back as the same number, without an allocation.
class NumberText {
 public:
  static constexpr size_t kMaxBytes = 32;

  template <typename Number>
  explicit NumberText(Number number)
      : size_(std::to_chars(digits_.data(), digits_.data() + kMaxBytes, number).ptr - digits_.data()) {}

  std::string_view view() const { return {digits_.data(), size_}; }

 private:
  std::array<char, kMaxBytes> digits_;
  size_t size_;
};

inline bool IsSpace(unsigned char c) { return c <= ' ' && (c == ' ' || c == '\t' || c == '\r' || c == '\n'); }

// The text without the spaces, tabs and line breaks around it.
inline std::string_view Trim(std::string_view text) {
  while (!text.empty() && IsSpace(text.front())) text.remove_prefix(1);
  while (!text.empty() && IsSpace(text.back())) text.remove_suffix(1);
  return text;
}

// No number does, and most words do.
inline bool StartsWithLetter(std::string_view text) { return !text.empty() && absl::ascii_isalpha(text[0]); }

// The slow half of NumberOrNan, which reads every form.
double LongNumberOrNan(std::string_view text);

// A finite decimal number, which may have a sign, an exponent and spaces around it. "nan" and "inf" are words.
[[gnu::always_inline]] inline double NumberOrNan(std::string_view text) {
  const double number = ShortDecimal(text);
  return std::isnan(number) ? LongNumberOrNan(text) : number;
}

// The same, or nothing.
inline std::optional<double> ParseNumber(std::string_view text) {
  const double number = NumberOrNan(text);
  return std::isnan(number) ? std::nullopt : std::optional(number);
}

std::optional<int64_t> ParseInteger(std::string_view text);
std::optional<uint64_t> ParseUnsigned(std::string_view text);

// "true" or "false", in any letter case.
std::optional<bool> ParseBoolean(std::string_view text);

// Whether a person would read the text as a number, as with "1,5", "1 200", "$3", "(4)", "5%" and "6 mm".
bool ResemblesNumber(std::string_view text);

}  // namespace knn::cli
