#include "client/cli/files/csv_layout.h"

#include <algorithm>
#include <set>
#include <tuple>

#include "client/cli/text/message.h"
#include "client/cli/text/number_style.h"

namespace knn::cli {
namespace {

constexpr std::string_view kDelimiters = ",;\t|";
constexpr size_t kSampleRows = 40;
constexpr size_t kSampleBytes = size_t{4} << 20;
constexpr size_t kMostTitles = 20;

// A file tells Excel how to read it by a first line such as "sep=;".
std::optional<char> AnnouncedDelimiter(const InputFile& file, const std::string& encoding) {
  LineReader lines(file, encoding);
  std::string_view line = lines.NextLine().value_or("");
  line = line.substr(0, line.find_first_of("\r\n"));
  return line.size() == 5 && line.starts_with("sep=") ? std::optional(line[4]) : std::nullopt;
}

char ParseDelimiter(const std::string& given) {
  if (given == "tab" || given == "\\t") return '\t';
  if (given.size() > 1 || given[0] == '\0' || given.find_first_of("\"\r\n") == 0) {
    Fail("--delimiter takes \"tab\" or one character other than a quote or a line break, not ", Quoted(given));
  }
  return given[0];
}

// The first rows, without what is in quotes.
std::vector<std::string> UnquotedRows(const InputFile& file, const CsvLayout& layout) {
  LineReader lines(file, layout.encoding);
  std::vector<std::string> rows(1);
  bool quoted = false;
  for (size_t bytes = 0; rows.size() <= kSampleRows && bytes < kSampleBytes;) {
    const std::optional<std::string_view> line = lines.NextLine();
    if (!line) break;
    if (lines.line() <= layout.skipped_lines || Trim(*line).empty()) continue;
    bytes += line->size();
    for (const char c : *line) {
      if (c == '"') quoted = !quoted;
      if (!quoted) rows.back() += c;
    }
    if (!quoted) rows.emplace_back();
  }
  return rows;
}

// The one in the longest run of rows, as a title may lack it and a header has no decimal commas. Semicolons win a tie,
// since the files that have them also have commas in their cells.
char CommonestDelimiter(const std::vector<std::string>& rows) {
  return std::ranges::max(kDelimiters, {}, [&](char c) {
    size_t run = 0;
    size_t longest = 0;
    size_t total = 0;
    for (const std::string& row : rows) {
      const size_t count = std::ranges::count(row, c);
      run = count == 0 ? 0 : run + 1;
      longest = std::max(longest, run);
      total += count;
    }
    return std::tuple(longest, c == ';' && longest > 0, total);
  });
}

struct Record {
  size_t line = 0;
  std::vector<std::string> cells;

  size_t filled() const { return cells.size() - std::ranges::count(cells, ""); }
  size_t numbers() const { return std::ranges::count_if(cells, IsNumberWithEitherMark); }
};

std::vector<Record> FirstRecords(const InputFile& file, const CsvLayout& layout) {
  CsvRecords records(file, layout);
  std::vector<Record> sample;
  for (size_t bytes = 0; sample.size() < kSampleRows && bytes < kSampleBytes && records.NextRecord();) {
    sample.push_back({records.first_line(), {records.cells().begin(), records.cells().end()}});
    for (const std::string_view cell : records.cells()) bytes += cell.size() + 1;
  }
  return sample;
}

// Whether the first of some rows is unlike the rest: it has no number above rows that have some, or else it is of three
// or more words that do not come again.
bool IsClearlyHeader(std::span<const Record> rows) {
  const Record& header = rows[0];
  if (header.numbers() > 0 || rows.size() == 1) return false;
  if (std::ranges::any_of(rows, &Record::numbers)) return true;
  const std::set<std::string> names(header.cells.begin(), header.cells.end());
  const auto repeats = [&](const Record& row) {
    return std::ranges::any_of(row.cells,
                               [&](const std::string& cell) { return !cell.empty() && names.contains(cell); });
  };
  return names.size() >= std::max<size_t>(3, header.filled()) && std::ranges::none_of(rows.subspan(1), repeats);
}

// The number of rows above the first full one, if that is a header and they are not data. A title may hold a year.
size_t CountTitles(std::span<const Record> sample) {
  const size_t width = std::ranges::max(sample, {}, &Record::filled).filled();
  size_t numbers = 0;
  for (size_t row = 0; row < sample.size() && row <= kMostTitles && numbers <= 1; ++row) {
    const Record& record = sample[row];
    const bool unnamed_index = record.cells[0].empty() && record.filled() > 1;
    if (record.filled() + (unnamed_index ? 1 : 0) >= width) return IsClearlyHeader(sample.subspan(row)) ? row : 0;
    if (IsNumberWithEitherMark(record.cells[0])) return 0;
    numbers += record.numbers();
  }
  return 0;
}

// Saying so helps more than a column that is not found would.
void RefuseTitle(const InputFile& file, std::span<const Record> sample) {
  const Record& header = sample[0];
  for (const Record& row : sample) {
    if (row.filled() <= 2 * header.filled()) continue;
    Fail(LineOf(file, row.line), " has ", row.filled(), " values, but the header on line ", header.line, " has ",
         Count(header.filled(), "name"), "; ", SkipAdvice(row.line));
  }
}

}  // namespace

CsvLayout FindCsvLayout(const InputFile& file, const FileFlags& flags) {
  CsvLayout layout{.encoding = flags.encoding, .has_header = !flags.no_header && flags.names.empty()};
  if (flags.header && !layout.has_header) Fail("give either --header, or --no-header or --names");
  if (!flags.names.empty()) layout.names = SplitList("--names", flags.names);
  const std::optional<char> announced = AnnouncedDelimiter(file, flags.encoding);
  const std::optional<uint64_t> skipped = flags.skip.empty() ? 0 : ParseUnsigned(flags.skip);
  if (!skipped) Fail("--skip is ", Quoted(flags.skip), ", but must be a number of lines");
  layout.skipped_lines = std::max<size_t>(*skipped, announced ? 1 : 0);
  const bool is_told = announced || !flags.delimiter.empty();
  layout.delimiter = !flags.delimiter.empty() ? ParseDelimiter(flags.delimiter)
                     : announced              ? *announced
                                              : CommonestDelimiter(UnquotedRows(file, layout));
  if (!layout.has_header) return layout;

  const std::vector<Record> sample = FirstRecords(file, layout);
  if (sample.empty()) return layout;
  if (const size_t titles = flags.header || !flags.skip.empty() ? 0 : CountTitles(sample); titles > 0) {
    layout.skipped_lines = sample[titles].line - 1;
    Note(Cat("note: ", LineOf(file, sample[titles].line), " is taken to be the header, and what is above it a title; ",
             "--skip says otherwise"));
    return layout;
  }
  RefuseTitle(file, sample);
  // A table of one column has no delimiter, whatever its cells hold.
  if (!is_told && sample[0].cells.size() == 1) layout.delimiter = ',';
  return layout;
}

}  // namespace knn::cli
