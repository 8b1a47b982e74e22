#include "client/cli/rows/column_profile.h"

#include <algorithm>
#include <functional>

#include "client/cli/text/number_style.h"

namespace knn::cli {
namespace {

constexpr size_t kFewestRowsForNames = 50;
// This many different words among numbers, or fewer, are marks such as "?" and "n/a", however often they come.
constexpr size_t kMostMarks = 2;
constexpr size_t kMostHashes = size_t{1} << 14;

bool IsDigit(char c) { return static_cast<unsigned char>(c - '0') <= 9; }

}  // namespace

void ColumnProfile::Examine(std::string_view cell, std::string_view plain, size_t line) {
  const unsigned points = CountPoints(plain);
  if (points > 1 && !ParseNumber(plain)) return AddWord(cell, line);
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
  AddHash(std::hash<std::string_view>()(cell));
}

void ColumnProfile::AddHash(size_t hash) {
  if ((hash & (sampling_ - 1)) == 0) word_hashes_.insert(hash);
  if (word_hashes_.size() > kMostHashes) SampleOneIn(2 * sampling_);
}

void ColumnProfile::SampleOneIn(size_t sampling) {
  sampling_ = sampling;
  absl::erase_if(word_hashes_, [&](size_t hash) { return hash % sampling != 0; });
}

void ColumnProfile::Merge(const ColumnProfile& other) {
  const auto keep_earlier = [](std::optional<Cell>& kept, const std::optional<Cell>& cell) {
    if (cell && (!kept || cell->line < kept->line)) kept = cell;
  };
  numbers_ += other.numbers_;
  words_ += other.words_;
  words_like_numbers_ += other.words_like_numbers_;
  keep_earlier(first_word_, other.first_word_);
  SampleOneIn(std::max(sampling_, other.sampling_));
  for (const size_t hash : other.word_hashes_) AddHash(hash);
  keep_earlier(first_point_, other.first_point_);
  has_decimal_point_ |= other.has_decimal_point_;
  all_integers_ &= other.all_integers_;
  all_booleans_ &= other.all_booleans_;
  has_code_ |= other.has_code_;
}

std::optional<ColumnProfile::Cell> ColumnProfile::StrayWord() const {
  const bool mostly_numbers = numbers_ + words_like_numbers_ >= words_ - words_like_numbers_;
  const bool marked = numbers_ > 0 && word_hashes_.size() <= kMostMarks;
  return words_ > 0 && (mostly_numbers || marked) ? first_word_ : std::nullopt;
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
