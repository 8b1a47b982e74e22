#include "client/cli/rows/csv_file.h"

#include <algorithm>

#include "client/cli/files/csv_layout.h"
#include "client/cli/text/message.h"

namespace knn::cli {
namespace {

char ParseMark(std::string_view flag, const std::string& given, std::string_view marks, std::string_view in_words) {
  if (given.size() != 1 || marks.find(given[0]) == std::string_view::npos) {
    Fail(flag, " is ", Quoted(given), ", but must be ", in_words);
  }
  return given[0];
}

char FindDecimalMark(CsvReader csv, char thousands, const std::vector<size_t>& columns) {
  std::string doubt;
  std::string scratch;
  for (; !columns.empty() && csv.NextRow(); csv.SkipBlocksWithout(".,")) {
    for (const size_t column : columns) {
      const std::string_view cell = csv[column];
      const size_t at = std::ranges::find_if(cell, [](char c) { return c == '.' || c == ','; }) - cell.begin();
      if (at == cell.size()) continue;
      const char mark = cell[at];
      if (!ParseNumber(NumberStyle{mark, thousands}.Plain(cell, scratch))) continue;
      if (thousands != 0 || !CouldBeThousands(cell, mark)) return mark;
      if (!doubt.empty()) continue;
      const std::string_view word = cell.substr(at, 1);
      doubt = Cat(csv.Here(), ", column ", Quoted(csv.header()[column]), ": ", Quoted(cell),
                  " could be a fraction or thousands, and no other number tells; give --decimal ", word,
                  " or --thousands ", word);
    }
  }
  if (!doubt.empty()) Fail(doubt);
  return '.';
}

}  // namespace

CsvFile::CsvFile(const InputFile& file, const FileFlags& flags)
    : file_(file), flags_(flags), layout_(FindCsvLayout(file, flags)), top_(file, layout_) {}

ColumnNames CsvFile::Names() const {
  std::vector<std::string> names = top_.header();
  // This is what pandas calls an unnamed first column that it has read and written again.
  if (names[0] == "Unnamed: 0") names[0].clear();
  return {name(), std::move(names)};
}

void CsvFile::CheckHeaderIsNames() const {
  size_t numbers = 0;
  bool counts_from_zero = true;
  for (const std::string& name : top_.header()) {
    if (IsNumberWithEitherMark(name) && name != Cat(numbers++)) counts_from_zero = false;
  }
  if (flags_.header || !flags_.names.empty() || numbers == 0) return;
  if (2 * numbers <= top_.header().size()) {
    return Note(Cat("note: ", top_.Here(), " has a number among its column names; if it is data, give --no-header"));
  }
  if (!counts_from_zero) {
    Fail(top_.Here(), " looks like data, not column names; give --no-header, or --header if it is one");
  }
  Note(Cat("note: ", top_.Here(), " counts from 0, and is taken to be the column names"));
}

NumberStyle CsvFile::Style(std::vector<size_t> columns) const {
  NumberStyle style;
  if (!flags_.thousands.empty()) {
    style.thousands = ParseMark("--thousands", flags_.thousands, ".,' ", "a point, a comma, an apostrophe or a space");
  }
  if (!flags_.decimal.empty()) {
    style.decimal = ParseMark("--decimal", flags_.decimal, ".,", "a point or a comma");
  } else if (style.thousands == '.') {
    style.decimal = ',';
  } else if (style.thousands != ',' && layout_.delimiter != ',') {
    std::ranges::sort(columns);
    if (!decimal_marks_.contains(columns)) decimal_marks_[columns] = FindDecimalMark(Open(), style.thousands, columns);
    style.decimal = decimal_marks_[columns];
  }
  if (style.decimal == style.thousands) Fail("--decimal and --thousands must differ");
  return style;
}

}  // namespace knn::cli
