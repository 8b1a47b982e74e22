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
  // The cells of the complete record, valid until the next line.
  std::span<const std::string_view> cells() const { return cells_; }

 private:
  static void OnCell(void* text, size_t size, void* self);
  static void OnRecord(int ending, void* self);

  csv_parser parser_{};
  bool complete_ = false;
  std::string text_;
  std::vector<size_t> ends_;
  std::vector<std::string_view> cells_;
};

// The cells of a comma-separated list that was typed after `flag`.
std::vector<std::string> SplitList(std::string_view flag, std::string_view list);

// A table in a CSV file with a header. Rows whose cells are all empty are skipped. The file must outlive the reader.
class CsvReader {
 public:
  // An empty `delimiter` means whichever of comma, semicolon, tab and bar the header has most of.
  CsvReader(const InputFile& file, const std::string& encoding, const std::string& delimiter);

  char delimiter() const { return delimiter_; }
  const std::vector<std::string>& header() const { return header_; }

  // Moves to the next row, or returns false at the end. Fails if the row does not fit the header.
  bool Next();
  // A cell of the row, valid until the next one.
  std::string_view operator[](size_t column) const { return parser_.cells()[column]; }
  // The line on which the row, or at first the header, starts.
  size_t line() const { return line_; }
  double progress() const { return lines_.progress(); }

 private:
  bool NextRecord();

  const InputFile& file_;
  LineReader lines_;
  char delimiter_;
  CsvParser parser_;
  std::vector<std::string> header_;
  size_t header_line_ = 0;
  size_t line_ = 0;
};

}  // namespace knn::cli
