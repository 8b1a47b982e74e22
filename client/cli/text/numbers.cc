#include "client/cli/text/numbers.h"

#include <unicode/uchar.h>

#include <algorithm>
#include <cctype>
#include <cmath>

#include "client/cpp/utf8.h"

namespace knn::cli {
namespace {

constexpr size_t kLongestUnit = 5;

template <typename Number>
bool Parse(std::string_view text, Number& number) {
  text = Trim(text);
  if (StartsWithLetter(text)) return false;
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size();
}

template <typename Number>
std::optional<Number> Parse(std::string_view text) {
  Number number{};
  return Parse(text, number) ? std::optional(number) : std::nullopt;
}

bool LeadsNumber(UChar32 c) {
  return (U_GET_GC_MASK(c) & (U_GC_SC_MASK | U_GC_SM_MASK | U_GC_PD_MASK | U_GC_ZS_MASK)) != 0 || c == '(' || c == '\'';
}

bool GroupsDigits(UChar32 c) {
  return std::u32string_view(U".,'’．，").find(c) != std::u32string_view::npos || u_isUWhiteSpace(c);
}

}  // namespace

double LongNumberOrNan(std::string_view text) {
  double number = 0;
  return Parse(text, number) && std::isfinite(number) ? number : std::numeric_limits<double>::quiet_NaN();
}

std::optional<int64_t> ParseInteger(std::string_view text) { return Parse<int64_t>(text); }

std::optional<uint64_t> ParseUnsigned(std::string_view text) { return Parse<uint64_t>(text); }

std::optional<bool> ParseBoolean(std::string_view text) {
  const auto is = [&](std::string_view word) {
    return std::ranges::equal(text, word, [](unsigned char c, char lower) { return std::tolower(c) == lower; });
  };
  if (is("true")) return true;
  if (is("false")) return false;
  return std::nullopt;
}

// Signs and currency, then digits in groups, then a short unit that has no digit.
bool ResemblesNumber(std::string_view text) {
  if (StartsWithLetter(text)) return false;
  size_t digits = 0;
  size_t unit = 0;
  while (!text.empty() && unit <= kLongestUnit) {
    const UChar32 c = client::TakeCharacter(text);
    if (u_isdigit(c)) {
      if (unit > 0) return false;
      ++digits;
    } else if (digits == 0) {
      if (!LeadsNumber(c) && !GroupsDigits(c)) return false;
    } else if (unit > 0 || !GroupsDigits(c)) {
      ++unit;
    }
  }
  return digits > 0 && unit <= kLongestUnit;
}

}  // namespace knn::cli
