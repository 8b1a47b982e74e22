#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "client/cli/files/text_blocks.h"

namespace knn::cli {

// The lines of a text file, which must outlive the reader. Copies of a reader share one pass over the file, so that
// each block goes to only one of them.
class LineReader {
 public:
  // `encoding` is as for TextBlocks.
  LineReader(const InputFile& file, const std::string& encoding)
      : file_(file), blocks_(std::make_shared<TextBlocks>(file, encoding)) {}

  // The next line with its ending, valid until the next call; or nothing at the end. Fails on bytes that are not text.
  std::optional<std::string_view> NextLine();

  // Whether any of the file is left. Fails if what is left is not text.
  bool HasText() { return at_ < block_.size || FindText(); }

  // The number of the last line read, from 1.
  size_t line() const { return line_; }
  // As in "points.csv, line 3".
  std::string Where(size_t line) const { return LineOf(file_, line); }
  // The share of the file that has been read.
  double progress() const { return block_.progress; }

  // At the end of a block, passes over the following ones that hold none of these characters.
  void SkipBlocksWithout(std::string_view characters);

  // From now on, the end of a block is the end of the text.
  void StayInBlock() { stays_in_block_ = true; }
  // Moves to the next block of the pass, or returns false at its end. Only one copy may call it at a time.
  bool NextBlock();

 protected:
  // See TextBlocks.
  void KeepQuotesWhole();

  TextBlock block_;
  // Where the unread text starts in the block.
  size_t at_ = 0;
  size_t line_ = 0;

 private:
  bool FindText();

  const InputFile& file_;
  std::shared_ptr<TextBlocks> blocks_;
  bool stays_in_block_ = false;
};

}  // namespace knn::cli
