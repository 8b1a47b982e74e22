#include "client/cli/rows/csv_numbers.h"

#include "client/cli/text/message.h"

namespace knn::cli {
namespace {

char ParseMark(std::string_view flag, const std::string& given, std::string_view marks, std::string_view in_words) {
  if (given.size() != 1 || marks.find(given[0]) == std::string_view::npos) {
    Fail(flag, " is ", Quoted(given), ", but must be ", in_words);
  }
  return given[0];
}

char FindDecimalMark(CsvReader& csv, char thousands, const std::vector<size_t>& columns) {
  std::string doubt;
  std::string scratch;
  while (!columns.empty() && csv.Next()) {
    for (const size_t column : columns) {
      const std::string_view cell = csv[column];
      const size_t at = cell.find_first_of(".,");
      if (at == std::string_view::npos) continue;
      const char mark = cell[at];
      if (!ParseNumber(NumberStyle{mark, thousands}.Plain(cell, scratch))) continue;
      if (thousands != 0 || !CouldBeThousands(cell, mark)) return mark;
      if (!doubt.empty()) continue;
      const std::string_view word = cell.substr(at, 1);
      doubt = Cat(csv.Where(), ", column ", Quoted(csv.header()[column]), ": ", Quoted(cell),
                  " could be a fraction or thousands, and no other number tells; give --decimal ", word,
                  " or --thousands ", word);
    }
  }
  if (!doubt.empty()) Fail(doubt);
  return '.';
}

}  // namespace

NumberStyle FindNumberStyle(const InputFile& file, const CsvLayout& layout, const FileFlags& flags,
                            const std::vector<size_t>& columns) {
  NumberStyle style;
  if (!flags.thousands.empty()) {
    style.thousands = ParseMark("--thousands", flags.thousands, ".,' ", "a point, a comma, an apostrophe or a space");
  }
  if (!flags.decimal.empty()) {
    style.decimal = ParseMark("--decimal", flags.decimal, ".,", "a point or a comma");
  } else if (style.thousands == '.') {
    style.decimal = ',';
  } else if (style.thousands != ',' && layout.delimiter != ',') {
    CsvReader csv(file, layout);
    style.decimal = FindDecimalMark(csv, style.thousands, columns);
  }
  if (style.decimal == style.thousands) Fail("--decimal and --thousands must differ");
  return style;
}

}  // namespace knn::cli
