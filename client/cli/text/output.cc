#include "client/cli/text/output.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>

#include "absl/strings/str_join.h"
#include "client/cli/text/message.h"

namespace knn::cli {
namespace {

constexpr size_t kBufferBytes = size_t{64} << 10;

// The bytes that need no care anywhere in a cell.
constexpr std::array<bool, 256> kPlain = [] {
  std::array<bool, 256> plain{};
  for (char c = '!'; c <= '~'; ++c) plain[c] = std::string_view("\",;=+-@").find(c) == std::string_view::npos;
  return plain;
}();

bool IsFormula(std::string_view text) {
  if (text.starts_with('\t') || text.starts_with('\r')) return true;
  text = Trim(text);
  if (text.empty() || text == "+" || text == "-") return false;
  return std::string_view("=+-@").find(text[0]) != std::string_view::npos && !ParseNumber(text);
}

// Semicolons and tabs separate cells in some spreadsheets, and many readers drop the spaces around an unquoted cell.
bool NeedsQuotes(std::string_view text) {
  return text.find_first_of("\",;\t\r\n") != std::string_view::npos || Trim(text).size() != text.size();
}

size_t Characters(std::string_view text) {
  return std::ranges::count_if(text, [](unsigned char c) { return (c & 0xc0) != 0x80; });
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

CsvWriter::CsvWriter(bool raw) : raw_(raw), terminal_(isatty(STDOUT_FILENO) != 0) {}

void CsvWriter::Text(std::string_view text) {
  Separate();
  if (std::ranges::all_of(text, [](unsigned char c) { return kPlain[c]; })) {
    output_.Write(text);
    return;
  }
  std::string shown;
  if (terminal_ && !raw_) text = shown = Printable(text);
  const bool quoted = NeedsQuotes(text);
  if (quoted) output_.Write('"');
  if (!raw_ && IsFormula(text)) {
    output_.Write('\'');
    ++guarded_;
  }
  for (const char c : text) {
    if (c == '"') output_.Write(c);
    output_.Write(c);
  }
  if (quoted) output_.Write('"');
}

void CsvWriter::Row(const std::vector<std::string>& cells) {
  for (const std::string& cell : cells) Text(cell);
  EndRow();
}

void CsvWriter::Finish() {
  output_.Flush();
  if (guarded_ == 0) return;
  Note(Cat("note: put an apostrophe before ", Count(guarded_, "cell"),
           " that a spreadsheet would run as a formula; --raw leaves text as it is"));
}

std::vector<std::string> AlignColumns(const Table& rows) {
  std::vector<size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], Characters(Printable(row[i])));
  }
  std::vector<std::string> lines;
  for (const auto& row : rows) {
    std::string& line = lines.emplace_back();
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string cell = Printable(row[i]);
      line.append(cell).append(widths[i] - Characters(cell) + 2, ' ');
    }
    line.erase(line.find_last_not_of(' ') + 1);
  }
  return lines;
}

std::string JoinTables(const std::vector<Table>& tables) {
  std::vector<std::string> texts;
  for (const Table& table : tables) {
    if (!table.empty()) texts.push_back(absl::StrJoin(AlignColumns(table), "\n"));
  }
  return absl::StrJoin(texts, "\n\n");
}

}  // namespace knn::cli
