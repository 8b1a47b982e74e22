#include "client/cli/text/message.h"

#include <unicode/utf8.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <cstdio>

#include "absl/strings/str_format.h"
#include "client/cpp/utf8.h"

namespace knn::cli {
namespace {

constexpr size_t kQuotedBytes = 64;
constexpr size_t kListedItems = 20;

// Control characters, and those that reorder the text around them. A decoding error is negative.
bool Steers(UChar32 c) {
  return c < 0x20 || (c >= 0x7f && c <= 0x9f) || (c >= 0x202a && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
}

}  // namespace

void Note(std::string_view line) { std::fputs((Printable(line) + '\n').c_str(), stderr); }

std::string Printable(std::string_view text) {
  constexpr std::string_view kHex = "0123456789abcdef";
  std::string shown;
  while (!text.empty()) {
    std::string_view bytes = text;
    const bool steers = Steers(client::TakeCharacter(text));
    bytes.remove_suffix(text.size());
    for (const unsigned char byte : bytes) {
      shown += steers ? std::string{'\\', 'x', kHex[byte / 16], kHex[byte % 16]} : std::string(1, byte);
    }
  }
  return shown;
}

std::string Quoted(std::string_view text) {
  if (text.size() <= kQuotedBytes) return Cat("\"", text, "\"");
  size_t end = kQuotedBytes;
  while (end > 0 && U8_IS_TRAIL(text[end])) --end;
  return Cat("\"", text.substr(0, end), "...\"");
}

std::string ShellWord(std::string_view text) {
  const auto plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || std::string_view("_-+.,/:=@").find(c) != std::string_view::npos;
  };
  if (!text.empty() && std::ranges::all_of(text, plain)) return std::string(text);
  // Only $'...' can spell a control character without printing it.
  const bool escaped = Printable(text) != text;
  std::string word;
  for (const char c : text) {
    if (c == '\'') {
      word += escaped ? "\\'" : "'\\''";
    } else {
      word.append(escaped && c == '\\' ? 2 : 1, c);
    }
  }
  return Cat(escaped ? "$'" : "'", Printable(word), "'");
}

std::string Significant(double number, int digits) {
  const bool is_whole = std::abs(number) >= std::pow(10, digits - 1) - 0.5 && std::abs(number) < 1e12;
  return is_whole ? absl::StrFormat("%.0f", number) : absl::StrFormat("%#.*g", digits, number);
}

std::string Count(size_t count, std::string_view one, std::string_view many) {
  if (count == 1) return Cat("1 ", one);
  return many.empty() ? Cat(count, " ", one, "s") : Cat(count, " ", many);
}

std::string List(const std::vector<std::string>& items) {
  std::string text;
  for (size_t i = 0; i < std::min(items.size(), kListedItems); ++i) text += Cat(i == 0 ? "" : ", ", items[i]);
  return items.size() > kListedItems ? Cat(text, " and ", items.size() - kListedItems, " more") : text;
}

}  // namespace knn::cli
