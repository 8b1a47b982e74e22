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

using Table = std::vector<std::vector<std::string>>;

// Lines of cells with their columns aligned, made Printable.
std::vector<std::string> AlignColumns(const Table& rows);
// The same, in columns at least as wide as `widths`, which grow to fit.
std::vector<std::string> AlignColumns(const Table& rows, std::vector<size_t>& widths);
// Those of each table that has any, with a blank line between tables and no last line ending.
std::string JoinTables(const std::vector<Table>& tables);

}  // namespace knn::cli
