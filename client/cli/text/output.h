// What knn writes on standard output.
#pragma once

#include <charconv>
#include <string>
#include <string_view>
#include <vector>

#include "client/cli/text/numbers.h"

namespace knn::cli {

// Buffered standard output. What is not flushed is lost, so that a failure to write is always reported.
class Output {
 public:
  Output();

  void Write(std::string_view text);
  void Write(char c) {
    MakeRoom(1);
    *end_++ = c;
  }
  template <typename Number>
  void WriteNumber(Number number) {
    MakeRoom(NumberText::kMaxBytes);
    end_ = std::to_chars(end_, end_ + NumberText::kMaxBytes, number).ptr;
  }
  void Flush();
  // Whether anything has left the buffer.
  bool started() const { return started_; }

 private:
  void MakeRoom(size_t bytes) {
    if (static_cast<size_t>(buffer_.data() + buffer_.size() - end_) < bytes) Flush();
  }

  std::vector<char> buffer_;
  char* end_;
  bool started_ = false;
};

// CSV on standard output. Unless it is raw, text that a spreadsheet would run as a formula gets a leading apostrophe,
// and text for a terminal is made Printable.
class CsvWriter {
 public:
  explicit CsvWriter(bool raw);

  void Text(std::string_view text);
  template <typename Number>
  void Value(Number number) {
    Separate();
    output_.WriteNumber(number);
  }
  void EndRow() {
    output_.Write('\n');
    row_started_ = false;
  }
  // A whole row.
  void Row(const std::vector<std::string>& cells);
  // Flushes, and notes any apostrophes.
  void Finish();
  bool started() const { return output_.started(); }

 private:
  void Separate() {
    if (row_started_) output_.Write(',');
    row_started_ = true;
  }

  Output output_;
  bool raw_;
  bool terminal_;
  bool row_started_ = false;
  size_t guarded_ = 0;
};

using Table = std::vector<std::vector<std::string>>;

// Lines of cells with their columns aligned, made Printable.
std::vector<std::string> AlignColumns(const Table& rows);
// Those of each table that has any, with a blank line between tables and no last line ending.
std::string JoinTables(const std::vector<Table>& tables);

}  // namespace knn::cli
