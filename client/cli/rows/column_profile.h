#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "absl/container/flat_hash_set.h"
#include "client/cli/text/numbers.h"
#include "client/cli/text/recent_texts.h"
#include "knn/v1/spec.pb.h"

namespace knn::cli {

// What the cells of one CSV column, missing ones aside, say about its type.
class ColumnProfile {
 public:
  struct Cell {
    std::string text;
    size_t line = 0;
  };

  // `plain` is the cell as NumberStyle::Plain gives it.
  void Add(std::string_view cell, std::string_view plain, size_t line) {
    if (StartsWithLetter(cell) && recent_words_.Repeats(cell)) {
      ++words_;
    } else {
      Examine(cell, plain, line);
    }
  }
  // Adds other cells of the column, from anywhere in the file.
  void Merge(const ColumnProfile& other);

  bool empty() const { return numbers_ + words_ == 0; }
  bool numeric() const { return words_ == 0; }
  bool has_decimal_point() const { return has_decimal_point_; }
  // If the column is one of numbers but some cells are not, the first of those.
  std::optional<Cell> StrayWord() const;
  // If each point in the column's numbers could also be grouping thousands, as in 5.700, the first such cell.
  std::optional<Cell> AmbiguousPoint() const { return has_decimal_point_ ? std::nullopt : first_point_; }
  // Whether nearly every row has a text of its own, as with names and keys. It is an estimate, within about 1%, from
  // 16,384 texts up.
  bool IsRowNames(size_t rows) const;
  // The narrowest type that keeps every cell.
  v1::AttributeType AttributeType() const;

 private:
  void Examine(std::string_view cell, std::string_view plain, size_t line);
  void AddWord(std::string_view cell, size_t line);
  void AddHash(size_t hash);
  void SampleOneIn(size_t sampling);

  size_t numbers_ = 0;
  size_t words_ = 0;
  size_t words_like_numbers_ = 0;
  std::optional<Cell> first_word_;
  RecentTexts recent_words_;
  // The hashes that are multiples of `sampling_`, which doubles whenever they are too many.
  absl::flat_hash_set<size_t> word_hashes_;
  size_t sampling_ = 1;
  std::optional<Cell> first_point_;
  bool has_decimal_point_ = false;
  bool all_integers_ = true;
  bool all_booleans_ = true;
  // Whether some number is a code that arithmetic would spoil, such as 007 or twenty digits.
  bool has_code_ = false;
};

}  // namespace knn::cli
