#include "client/cli/text/result_writer.h"

#include <unistd.h>

#include <algorithm>
#include <array>

#include "client/cli/text/json.h"
#include "client/cli/text/message.h"

namespace knn::cli {
namespace {

constexpr size_t kPageRows = 1'000;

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

}  // namespace

ResultWriter::ResultWriter(const OutputFlags& flags) : raw_(flags.raw), terminal_(isatty(STDOUT_FILENO) != 0) {
  if (flags.json && flags.csv) Fail("give either --csv or --json");
  if (terminal_ && !flags.csv && !flags.raw) form_ = Form::kAligned;
  if (flags.json) form_ = Form::kJson;
}

void ResultWriter::Header(const std::vector<std::string>& names) {
  if (form_ == Form::kJson) {
    for (const std::string& name : names) keys_.push_back(Cat(keys_.empty() ? "{" : ",", JsonString(name), ":"));
    return;
  }
  for (const std::string& name : names) Text(name);
  EndRow();
}

void ResultWriter::Text(std::string_view text) { form_ == Form::kJson ? Json(JsonString(text)) : Spelled(text, false); }

void ResultWriter::Spelled(std::string_view text, bool is_json) {
  if (form_ == Form::kCsv) {
    WriteCsv(text);
  } else if (form_ == Form::kJson) {
    output_.Write(keys_[column_++]);
    output_.Write(is_json ? text : "null");
  } else {
    if (column_++ == 0) page_.emplace_back();
    page_.back().emplace_back(text);
  }
}

void ResultWriter::WriteCsv(std::string_view text) {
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

void ResultWriter::EndRow() {
  column_ = 0;
  if (form_ == Form::kJson) output_.Write('}');
  if (form_ != Form::kAligned) output_.Write('\n');
  if (page_.size() == kPageRows) WritePage();
}

void ResultWriter::WritePage() {
  for (const std::string& line : AlignColumns(page_, widths_)) output_.Write(line + '\n');
  page_.clear();
  output_.Flush();
}

void ResultWriter::Finish() {
  WritePage();
  if (guarded_ == 0) return;
  Note(Cat("note: put an apostrophe before ", Count(guarded_, "cell"),
           " that a spreadsheet would run as a formula; --raw leaves text as it is"));
}

}  // namespace knn::cli
