#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "client/cli/files/csv_splitter.h"
#include "client/cli/files/line_reader.h"

namespace knn::cli {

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
class CsvRecords : public LineReader {
 public:
  CsvRecords(const InputFile& file, const CsvLayout& layout);

  // Moves to the next record, or returns false at the end.
  bool NextRecord();
  // Valid until the next record.
  std::span<const std::string_view> cells() const { return splitter_.cells(); }
  // The line on which the record starts.
  size_t first_line() const { return first_line_; }
  std::string Here() const { return Where(first_line_); }

 private:
  CsvSplitter splitter_;
  size_t first_line_ = 0;
};

// The rows of a table, each with a cell for every column. At first, its place is that of the header.
class CsvReader : public CsvRecords {
 public:
  CsvReader(const InputFile& file, const CsvLayout& layout);

  const std::vector<std::string>& header() const { return header_; }

  // Moves to the next row, or returns false at the end. Fails if the row does not fit the header.
  bool NextRow();
  // A cell of the row, valid until the next one.
  std::string_view operator[](size_t column) const { return cells()[column]; }

 private:
  std::vector<std::string> header_;
  // What messages compare a row with.
  std::string model_;
  bool has_header_;
  size_t rows_ = 0;
};

}  // namespace knn::cli
