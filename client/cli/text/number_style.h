#pragma once

#include <string>
#include <string_view>

namespace knn::cli {

// The marks with which a file writes its numbers.
struct NumberStyle {
  char decimal = '.';
  // What groups digits in threes, if anything does. A space also stands for the spaces that do not break.
  char thousands = 0;

  bool operator==(const NumberStyle&) const = default;
  bool is_plain() const { return decimal == '.' && thousands == 0; }
  // The cell as ParseNumber would need it, which may be held in `scratch`; or an empty text if its marks do not fit.
  std::string_view Plain(std::string_view cell, std::string& scratch) const {
    return is_plain() ? cell : Rewrite(cell, scratch);
  }
  std::string_view Rewrite(std::string_view cell, std::string& scratch) const;
};

// Whether the text is a number with a decimal point or a decimal comma.
bool IsNumberWithEitherMark(std::string_view text);

// Whether the one mark in a number could be grouping thousands, as in 5.700 but not in 0.700 or 5.70.
bool CouldBeThousands(std::string_view number, char mark);

}  // namespace knn::cli
