#pragma once

#include <csv.h>

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "client/cli/files/input_file.h"
#include "client/cli/files/line_reader.h"

namespace knn::cli {

// Splits the text of one record into cells. Spaces around a cell are dropped unless they are inside its quotes.
class CsvParser {
 public:
  explicit CsvParser(char delimiter);
  ~CsvParser();
  CsvParser(const CsvParser&) = delete;
  CsvParser& operator=(const CsvParser&) = delete;

  enum class State { kComplete, kIncomplete, kMisquoted };

  // Takes the next line of a record. After kComplete, the next line starts a new record.
  State Feed(std::string_view line);
  // Ends the text, and with it any record that lacks a line ending.
  State Finish();
  // The cells of the complete record, valid until the next line and while the last one is.
  std::span<const std::string_view> cells() const { return {cells_.data(), count_}; }

 private:
  // Splits a whole line in place, which is several times as fast as libcsv. Returns false if it needs libcsv, as
  // when a delimiter, a quote or a line break is in quotes.
  bool SplitPlain(std::string_view line);
  static void OnCell(void* text, size_t size, void* self);
  static void OnRecord(int ending, void* self);

  csv_parser parser_{};
  char delimiter_;
  bool complete_ = true;
  std::string text_;
  std::vector<size_t> ends_;
  // The first `count_` are the record's.
  std::vector<std::string_view> cells_;
  size_t count_ = 0;
};

// The cells of a comma-separated list that was typed after `flag`.
std::vector<std::string> SplitList(std::string_view flag, std::string_view list);

// Where a file's table is, and how it is written.
struct CsvLayout {
  std::string encoding;
  char delimiter = ',';
  size_t skipped_lines = 0;
  bool has_header = true;
  // For a file with no header. If there are none, the columns are x0, x1 and so on.
  std::vector<std::string> names = {};
};

// What to do if this line holds the column names.
std::string SkipAdvice(size_t line);

// The records of a CSV file, without those whose cells are all empty. The file must outlive the reader.
class CsvRecords {
 public:
  CsvRecords(const InputFile& file, const CsvLayout& layout);

  // Moves to the next record, or returns false at the end.
  bool Next();
  // Valid until the next record.
  std::span<const std::string_view> cells() const { return parser_.cells(); }
  // The line on which the record starts.
  size_t line() const { return line_; }
  std::string Where() const { return LineOf(file_, line_); }
  double progress() const { return lines_.progress(); }

 private:
  const InputFile& file_;
  LineReader lines_;
  CsvParser parser_;
  size_t line_ = 0;
};

// The rows of a table, each with a cell for every column. At first, its place is that of the header.
class CsvReader : private CsvRecords {
 public:
  CsvReader(const InputFile& file, const CsvLayout& layout);

  const std::vector<std::string>& header() const { return header_; }

  // Moves to the next row, or returns false at the end. Fails if the row does not fit the header.
  bool Next();
  // A cell of the row, valid until the next one.
  std::string_view operator[](size_t column) const { return cells()[column]; }
  using CsvRecords::line;
  using CsvRecords::progress;
  using CsvRecords::Where;

 private:
  std::vector<std::string> header_;
  // What messages compare a row with.
  std::string model_;
  bool has_header_;
  size_t rows_ = 0;
};

}  // namespace knn::cli
