#include "client/cli/rows/column_profile.h"

#include <algorithm>
#include <functional>

#include "client/cli/text/numbers.h"

namespace knn::cli {
namespace {

constexpr size_t kFewestRowsForNames = 50;
// This many different words among numbers, or fewer, are marks such as "?" and "n/a", however often they come.
constexpr size_t kMostMarks = 2;

bool IsDigit(char c) { return c >= '0' && c <= '9'; }

// One to three digits that do not start with 0, a point, and three more.
bool CouldBeThousands(std::string_view number) {
  if (number.starts_with('-')) number.remove_prefix(1);
  const size_t point = number.find('.');
  return point >= 1 && point <= 3 && number.size() == point + 4 && number[0] != '0';
}

}  // namespace

void ColumnProfile::Add(std::string_view cell, size_t line) {
  if (ParseNumber(cell)) {
    ++numbers_;
    all_integers_ = all_integers_ && ParseInteger(cell);
    const bool padded = cell.size() > 1 && cell[0] == '0' && IsDigit(cell[1]);
    has_code_ = has_code_ || padded || (cell.size() > 18 && std::ranges::all_of(cell, IsDigit) && !ParseInteger(cell));
    if (has_decimal_point_ || cell.find('.') == std::string_view::npos) return;
    has_decimal_point_ = !CouldBeThousands(cell);
    if (!first_point_) first_point_ = {std::string(cell), line};
    return;
  }
  if (words_++ == 0) first_word_ = {std::string(cell), line};
  if (ResemblesNumber(cell)) ++words_like_numbers_;
  all_booleans_ = all_booleans_ && ParseBoolean(cell);
  word_hashes_.insert(std::hash<std::string_view>()(cell));
}

std::optional<ColumnProfile::Cell> ColumnProfile::StrayWord() const {
  const bool mostly_numbers = numbers_ + words_like_numbers_ >= words_ - words_like_numbers_;
  const bool marked = numbers_ > 0 && word_hashes_.size() <= kMostMarks;
  return words_ > 0 && (mostly_numbers || marked) ? std::optional(first_word_) : std::nullopt;
}

bool ColumnProfile::IsRowNames(size_t rows) const {
  return rows >= kFewestRowsForNames && 10 * word_hashes_.size() > 9 * words_;
}

v1::AttributeType ColumnProfile::AttributeType() const {
  if (empty() || has_code_) return v1::ATTRIBUTE_TYPE_TEXT;
  if (numeric()) return all_integers_ ? v1::ATTRIBUTE_TYPE_INTEGER : v1::ATTRIBUTE_TYPE_NUMBER;
  return numbers_ == 0 && all_booleans_ ? v1::ATTRIBUTE_TYPE_BOOLEAN : v1::ATTRIBUTE_TYPE_TEXT;
}

}  // namespace knn::cli
