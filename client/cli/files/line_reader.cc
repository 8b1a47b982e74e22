#include "client/cli/files/line_reader.h"

#include <algorithm>
#include <cstring>

#include "client/cli/text/message.h"

namespace knn::cli {

bool LineReader::NextBlock() {
  const bool found = blocks_->Next(block_);
  at_ = 0;
  line_ = block_.lines_before;
  return found;
}

bool LineReader::FindText() {
  while (at_ >= block_.size) {
    if (!block_.failure.empty()) Fail(block_.failure);
    if (stays_in_block_ || !NextBlock()) return false;
  }
  return true;
}

void LineReader::SkipBlocksWithout(std::string_view characters) {
  const auto is_there = [&](char c) { return block_.text().find(c) != std::string_view::npos; };
  while (at_ >= block_.size && block_.failure.empty() && NextBlock()) {
    if (std::ranges::none_of(characters, is_there)) at_ = block_.size;
  }
}

void LineReader::KeepQuotesWhole() {
  blocks_->KeepQuotesWhole(block_.text().substr(at_), line_);
  NextBlock();
}

std::optional<std::string_view> LineReader::NextLine() {
  if (!HasText()) return std::nullopt;
  const std::string_view rest = block_.text().substr(at_);
  const size_t length = std::strcspn(rest.data(), "\r\n");  // NOLINT(bugprone-suspicious-stringview-data-usage): padded
  const std::string_view line = rest.substr(0, length + (rest.substr(length).starts_with("\r\n") ? 2 : 1));
  at_ += line.size();
  ++line_;
  return line;
}

}  // namespace knn::cli
