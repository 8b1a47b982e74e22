#include "client/cli/text/number_style.h"

#include <algorithm>

#include "absl/strings/str_replace.h"
#include "client/cli/text/numbers.h"

namespace knn::cli {
namespace {

// Removes the marks from the whole part of a number, or returns false if they do not make groups of three.
bool Ungroup(std::string& number, NumberStyle style) {
  if (style.thousands == ' ') absl::StrReplaceAll({{"\u00a0", " "}, {"\u202f", " "}}, &number);
  const size_t first = number.find(style.thousands);
  if (first == std::string::npos) return true;
  const size_t end = std::min(number.find(style.decimal), number.size());
  if (end < first || (end - first) % 4 != 0) return false;
  if (!CouldBeThousands(std::string_view(number).substr(0, first + 4), style.thousands)) return false;
  for (size_t at = first; at < number.size(); ++at) {
    if ((number[at] == style.thousands) != (at < end && (at - first) % 4 == 0)) return false;
  }
  std::erase(number, style.thousands);
  return true;
}

}  // namespace

std::string_view NumberStyle::Rewrite(std::string_view cell, std::string& scratch) const {
  scratch = cell;
  if (thousands != 0 && !Ungroup(scratch, *this)) return "";
  if (decimal == '.') return scratch;
  for (char& c : scratch) {
    if (c == '.') return "";
    if (c == decimal) c = '.';
  }
  return scratch;
}

bool IsNumberWithEitherMark(std::string_view text) {
  std::string scratch;
  return ParseNumber(text) || ParseNumber(NumberStyle{.decimal = ','}.Plain(text, scratch));
}

bool CouldBeThousands(std::string_view number, char mark) {
  if (number.starts_with('-') || number.starts_with('+')) number.remove_prefix(1);
  const size_t at = number.find(mark);
  return at >= 1 && at <= 3 && number.size() == at + 4 && number[0] != '0' &&
         std::ranges::all_of(number, [&](char c) { return c == mark || (c >= '0' && c <= '9'); });
}

}  // namespace knn::cli
