#include "client/cli/text/output.h"

#include <unicode/uchar.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "absl/strings/str_join.h"
#include "client/cli/text/message.h"
#include "client/cpp/utf8.h"

namespace knn::cli {
namespace {

constexpr size_t kBufferBytes = size_t{64} << 10;

// The cells of a terminal that a character takes.
size_t Width(UChar32 c) {
  constexpr UChar32 kSoftHyphen = 0xad;
  const int hangul = u_getIntPropertyValue(c, UCHAR_HANGUL_SYLLABLE_TYPE);
  if (hangul == U_HST_VOWEL_JAMO || hangul == U_HST_TRAILING_JAMO) return 0;
  if ((U_GET_GC_MASK(c) & (U_GC_MN_MASK | U_GC_ME_MASK | U_GC_CF_MASK)) != 0 && c != kSoftHyphen) return 0;
  const int width = u_getIntPropertyValue(c, UCHAR_EAST_ASIAN_WIDTH);
  return width == U_EA_WIDE || width == U_EA_FULLWIDTH ? 2 : 1;
}

size_t Width(std::string_view text) {
  size_t width = 0;
  while (!text.empty()) width += Width(client::TakeCharacter(text));
  return width;
}

}  // namespace

Output::Output() : buffer_(kBufferBytes), end_(buffer_.data()) {}

void Output::Write(std::string_view text) {
  while (!text.empty()) {
    const size_t bytes = std::min(text.size(), kBufferBytes);
    MakeRoom(bytes);
    end_ += text.copy(end_, bytes);
    text.remove_prefix(bytes);
  }
}

void Output::Flush() {
  for (const char* next = buffer_.data(); next < end_;) {
    const ssize_t written = TEMP_FAILURE_RETRY(write(STDOUT_FILENO, next, end_ - next));
    if (written < 0) Fail("cannot write the output: ", std::strerror(errno));
    next += written;
    started_ = true;
  }
  end_ = buffer_.data();
}

std::vector<std::string> AlignColumns(const Table& rows, std::vector<size_t>& widths) {
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], Width(Printable(row[i])));
  }
  std::vector<std::string> lines;
  for (const auto& row : rows) {
    std::string& line = lines.emplace_back();
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string cell = Printable(row[i]);
      line.append(cell).append(widths[i] - Width(cell) + 2, ' ');
    }
    line.erase(line.find_last_not_of(' ') + 1);
  }
  return lines;
}

std::vector<std::string> AlignColumns(const Table& rows) {
  std::vector<size_t> widths;
  return AlignColumns(rows, widths);
}

std::string JoinTables(const std::vector<Table>& tables) {
  std::vector<std::string> texts;
  for (const Table& table : tables) {
    if (!table.empty()) texts.push_back(absl::StrJoin(AlignColumns(table), "\n"));
  }
  return absl::StrJoin(texts, "\n\n");
}

}  // namespace knn::cli
