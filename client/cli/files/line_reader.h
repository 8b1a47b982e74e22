#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "client/cli/files/input_file.h"

struct UConverter;

namespace knn::cli {

// The most that a line or a row may hold. A missing line ending or quote would otherwise pull a whole file into memory.
inline constexpr size_t kRecordBytes = size_t{64} << 20;

// The lines of a text file, in UTF-8. A line ends with LF, CR LF or CR. The file must outlive the reader.
class LineReader {
 public:
  // A byte-order mark names the encoding. Without one it is `encoding`, or UTF-8 if that is empty.
  LineReader(const InputFile& file, const std::string& encoding);

  // The next line with its ending, valid until the next call; or nothing at the end. Fails on bytes that are not text.
  std::optional<std::string_view> Next();

  // The number of the last line returned, from 1.
  size_t line() const { return line_; }
  // The share of the file that has been read.
  double progress() const;

 private:
  struct Closer {
    void operator()(UConverter* converter) const;
  };
  using Converter = std::unique_ptr<UConverter, Closer>;

  static Converter OpenConverter(const std::string& encoding);
  // Drops the lines returned, and appends more text. False at the end of the file or at a byte that is not text.
  bool Decode();

  const InputFile& file_;
  std::string encoding_;
  Converter from_;
  Converter to_;
  uint64_t offset_ = 0;
  std::vector<char> bytes_;
  bool undecodable_ = false;
  std::string text_;
  // Where the next line starts in `text_`.
  size_t start_ = 0;
  size_t line_ = 0;
};

// As in "points.csv, line 3".
std::string LineOf(const InputFile& file, size_t line);

}  // namespace knn::cli
