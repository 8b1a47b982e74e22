#pragma once

#include <array>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "client/cli/files/text_blocks.h"

namespace knn::cli {

// What to tell someone whose quotes were refused.
inline constexpr std::string_view kQuoting = "a cell with a quote in it must be in quotes, with that quote doubled";

// Splits records into cells, as RFC 4180 has them. Spaces around a cell are dropped unless they are inside its quotes.
class CsvSplitter {
 public:
  explicit CsvSplitter(char delimiter) { delimiters_.fill(delimiter); }

  enum class Outcome { kSplit, kMisquoted, kUnclosed };

  // Splits the record at `at`, then moves that past its line ending and adds its lines to `line`. A cell's doubled
  // quotes are made single where they stand.
  Outcome Split(TextBlock& block, size_t& at, size_t& line);
  // The cells of the last record, which point into its block.
  std::span<const std::string_view> cells() const { return {cells_.data(), count_}; }

 private:
  // Copies of the delimiter, to compare with as many bytes at once.
  std::array<char, 16> delimiters_;
  // The first `count_` are the record's.
  std::vector<std::string_view> cells_;
  size_t count_ = 0;
};

// The cells of a comma-separated list that was typed after `flag`.
std::vector<std::string> SplitList(std::string_view flag, std::string_view list);

}  // namespace knn::cli
