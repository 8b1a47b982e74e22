// Turns a file's bytes into blocks of text that can be parsed apart from each other.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "client/cli/files/input_file.h"

struct UConverter;

namespace knn::cli {

// Whole lines of UTF-8. A line ends with LF, CR LF or CR.
struct TextBlock {
  // So many bytes can be read after the text. The first of them is a line feed.
  static constexpr size_t kPadding = 64;

  std::string_view text() const { return {buffer.data(), size}; }
  // Returns the end of the text, with room for so many more bytes.
  char* MakeRoom(size_t bytes);
  void Resize(size_t new_size);
  void Assign(std::string_view text);

  std::string buffer;
  size_t size = 0;
  size_t lines_before = 0;
  // The share of the file that is read with this block.
  double progress = 0;
  // Why the file cannot be read beyond this block, if it cannot.
  std::string failure;
};

// One pass over a text file, which must outlive it. Not thread-safe.
class TextBlocks {
 public:
  // A byte-order mark names the encoding. Without one it is `encoding`, or UTF-8 if that is empty.
  TextBlocks(const InputFile& file, const std::string& encoding);

  // Overwrites the block with the next one, or returns false at the end.
  bool Next(TextBlock& block);
  // Takes back the end of the last block, which follows `lines_before` lines. From there on, no block ends between a
  // double quote and the one that closes it.
  void KeepQuotesWhole(std::string_view unread, size_t lines_before);

 private:
  struct Closer {
    void operator()(UConverter* converter) const;
  };
  using Converter = std::unique_ptr<UConverter, Closer>;

  static Converter OpenConverter(const std::string& encoding);
  bool has_more() const { return flaw_.empty() && offset_ < file_.size(); }
  // Appends some more text, up to any flaw.
  void Decode(TextBlock& block);

  const InputFile& file_;
  std::string encoding_;
  Converter from_;
  Converter to_;
  uint64_t offset_ = 0;
  std::vector<char> bytes_;
  // What is wrong with the bytes after those decoded.
  std::string flaw_;
  // Text that is in no block yet, and the number of lines before it.
  std::string rest_;
  size_t lines_ = 0;
  bool keeps_quotes_ = false;
};

// As in "points.csv, line 3".
std::string LineOf(const InputFile& file, size_t line);

}  // namespace knn::cli
