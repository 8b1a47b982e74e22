#include "client/cli/files/csv_splitter.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "client/cli/text/message.h"

namespace knn::cli {
namespace {

using Bytes = char __attribute__((vector_size(16)));

// Goes through the delimiters, quotes and line breaks of a block, which are found 64 bytes at a time.
class Marks {
 public:
  Marks(char* start, Bytes delimiters) : window_(start), delimiters_(delimiters), bits_(Find()) {}

  [[gnu::always_inline]] char* Next() {
    while (bits_ == 0) {
      window_ += kWindow;
      bits_ = Find();
    }
    char* const mark = window_ + std::countr_zero(bits_);
    bits_ &= bits_ - 1;
    return mark;
  }

 private:
  static constexpr size_t kWindow = TextBlock::kPadding;

  [[gnu::always_inline]] uint64_t Find() const {
    // A byte that matches is all ones. Each keeps a bit of its own, and a product adds those up in the top byte.
    const auto gather = [](uint64_t word) { return (word & 0x8040201008040201) * kEachByte >> 56; };
    uint64_t bits = 0;
#pragma GCC unroll 4
    for (size_t at = 0; at < kWindow; at += sizeof(Bytes)) {
      Bytes bytes;
      std::memcpy(&bytes, window_ + at, sizeof(Bytes));
      const auto found = (bytes == delimiters_) | (bytes == '"') | (bytes == '\n') | (bytes == '\r');
      const auto words = std::bit_cast<std::array<uint64_t, 2>>(found);
      bits |= (gather(words[0]) | gather(words[1]) << 8) << at;
    }
    return bits;
  }

  char* window_;
  Bytes delimiters_;
  uint64_t bits_;
};

std::string_view WithSingleQuotes(char* start, const char* end) {
  char* target = start;
  for (const char* source = start; source < end; source += *source == '"' ? 2 : 1) *target++ = *source;
  return {start, target};
}

bool IsCrLf(const char* mark) { return mark[0] == '\r' && mark[1] == '\n'; }

}  // namespace

CsvSplitter::Outcome CsvSplitter::Split(TextBlock& block, size_t& at, size_t& line) {
  char* const text = block.buffer.data();
  const char delimiter = delimiters_[0];
  Marks marks(text + at, std::bit_cast<Bytes>(delimiters_));
  size_t count = 0;
  for (char* start = text + at;;) {
    char* end = marks.Next();
    std::string_view cell = Trim({start, end});
    if (*end == '"') {
      if (!cell.empty()) return Outcome::kMisquoted;
      start = end + 1;
      bool has_quotes = false;
      for (end = marks.Next(); end[0] != '"' || end[1] == '"'; end = marks.Next()) {
        if (end == text + block.size) return Outcome::kUnclosed;
        if (*end == '"') {
          has_quotes = true;
          marks.Next();
        } else if (*end != delimiter && !IsCrLf(end)) {
          ++line;
        }
      }
      cell = has_quotes ? WithSingleQuotes(start, end) : std::string_view(start, end);
      start = end + 1;
      end = marks.Next();
      if (*end == '"' || !Trim({start, end}).empty()) return Outcome::kMisquoted;
    }
    if (count == cells_.size()) cells_.emplace_back();
    cells_[count++] = cell;
    start = end + 1;
    if (*end == delimiter) continue;
    count_ = count;
    at = std::min<size_t>(start - text + (IsCrLf(end) ? 1 : 0), block.size);
    ++line;
    return Outcome::kSplit;
  }
}

std::vector<std::string> SplitList(std::string_view flag, std::string_view list) {
  TextBlock block;
  block.Assign(Trim(list));
  CsvSplitter splitter(',');
  size_t at = 0;
  size_t line = 0;
  if (block.size == 0 || splitter.Split(block, at, line) != CsvSplitter::Outcome::kSplit || at != block.size) {
    Fail(flag, " takes one line of values between commas, not ", Quoted(list), "; ", kQuoting);
  }
  return {splitter.cells().begin(), splitter.cells().end()};
}

}  // namespace knn::cli
