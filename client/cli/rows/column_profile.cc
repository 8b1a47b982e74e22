#include "client/cli/rows/column_profile.h"

#include <algorithm>
#include <functional>

#include "client/cli/text/number_style.h"
#include "client/cli/text/numbers.h"

namespace knn::cli {
namespace {

constexpr size_t kFewestRowsForNames = 50;
// This many different words among numbers, or fewer, are marks such as "?" and "n/a", however often they come.
constexpr size_t kMostMarks = 2;
constexpr size_t kMostHashes = size_t{1} << 14;
// No number of so few digits is too large or too small for a double.
constexpr size_t kShortDigits = 100;

bool IsDigit(char c) { return static_cast<unsigned char>(c - '0') <= 9; }

// The number of points in a text that is otherwise digits and perhaps a minus, which is quicker to see than its value;
// or 2 for any other text.
unsigned CountPoints(std::string_view text) {
  if (text.empty()) return 2;
  const size_t minus = text[0] == '-' ? 1 : 0;
  unsigned digits = 0;
  unsigned points = 0;
  for (const char c : text) {
    digits += IsDigit(c) ? 1 : 0;
    points += c == '.' ? 1 : 0;
  }
  return digits > 0 && digits <= kShortDigits && minus + digits + points == text.size() ? points : 2;
}

}  // namespace

void ColumnProfile::Add(std::string_view cell, std::string_view plain, size_t line) {
  const unsigned points = CountPoints(plain);
  if (points > 1 && !ParseNumber(plain)) {
    AddWord(cell, line);
    return;
  }
  ++numbers_;
  all_integers_ = all_integers_ && ((points == 0 && plain.size() <= 18) || ParseInteger(plain));
  const bool padded = cell.size() > 1 && cell[0] == '0' && IsDigit(cell[1]);
  has_code_ = has_code_ || padded || (cell.size() > 18 && std::ranges::all_of(cell, IsDigit) && !ParseInteger(cell));
  if (all_integers_ || has_decimal_point_ || cell.find('.') == std::string_view::npos) return;
  has_decimal_point_ = !CouldBeThousands(cell, '.');
  if (!first_point_) first_point_ = {std::string(cell), line};
}

void ColumnProfile::AddWord(std::string_view cell, size_t line) {
  if (words_++ == 0) first_word_ = {std::string(cell), line};
  if (ResemblesNumber(cell)) ++words_like_numbers_;
  all_booleans_ = all_booleans_ && ParseBoolean(cell);
  const size_t hash = std::hash<std::string_view>()(cell);
  const auto is_left_out = [&](size_t one) { return (one & (sampling_ - 1)) != 0; };
  if (!is_left_out(hash)) word_hashes_.insert(hash);
  if (word_hashes_.size() <= kMostHashes) return;
  sampling_ *= 2;
  absl::erase_if(word_hashes_, is_left_out);
}

std::optional<ColumnProfile::Cell> ColumnProfile::StrayWord() const {
  const bool mostly_numbers = numbers_ + words_like_numbers_ >= words_ - words_like_numbers_;
  const bool marked = numbers_ > 0 && word_hashes_.size() <= kMostMarks;
  return words_ > 0 && (mostly_numbers || marked) ? std::optional(first_word_) : std::nullopt;
}

bool ColumnProfile::IsRowNames(size_t rows) const {
  return rows >= kFewestRowsForNames && 10 * sampling_ * word_hashes_.size() > 9 * words_;
}

v1::AttributeType ColumnProfile::AttributeType() const {
  if (empty() || has_code_) return v1::ATTRIBUTE_TYPE_TEXT;
  if (numeric()) return all_integers_ ? v1::ATTRIBUTE_TYPE_INTEGER : v1::ATTRIBUTE_TYPE_NUMBER;
  return numbers_ == 0 && all_booleans_ ? v1::ATTRIBUTE_TYPE_BOOLEAN : v1::ATTRIBUTE_TYPE_TEXT;
}

}  // namespace knn::cli
