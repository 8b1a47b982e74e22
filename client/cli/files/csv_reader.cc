#include "client/cli/files/csv_reader.h"

#include <algorithm>
#include <new>

#include "client/cli/text/message.h"

namespace knn::cli {
namespace {

constexpr std::string_view kDelimiters = ",;\t|";
constexpr std::string_view kQuoting = "a cell with a quote in it must be in quotes, with that quote doubled";
// A quote that is never closed would otherwise pull the rest of the file into memory.
constexpr size_t kRecordBytes = size_t{64} << 20;

bool AllEmpty(std::span<const std::string_view> cells) { return std::ranges::all_of(cells, &std::string_view::empty); }

// The separator in a first line such as "sep=;", by which a file tells Excel how to read it.
std::optional<char> AnnouncedDelimiter(std::string_view line) {
  line = line.substr(0, line.find_first_of("\r\n"));
  return line.size() == 5 && line.starts_with("sep=") ? std::optional(line[4]) : std::nullopt;
}

char ChooseDelimiter(const InputFile& file, const std::string& encoding, const std::string& given) {
  if (given == "tab" || given == "\\t") return '\t';
  if (given.size() > 1) Fail("--delimiter takes one character or \"tab\", not ", Quoted(given));
  if (!given.empty()) return given[0];

  LineReader lines(file, encoding);
  std::string unquoted;
  bool quoted = false;
  while (const std::optional<std::string_view> line = lines.Next()) {
    if (const std::optional<char> announced = AnnouncedDelimiter(*line)) return *announced;
    for (const char c : *line) {
      if (c == '"') quoted = !quoted;
      if (!quoted) unquoted += c;
    }
    if (!quoted && !Trim(*line).empty()) break;
  }
  return std::ranges::max(kDelimiters, {}, [&](char c) { return std::ranges::count(unquoted, c); });
}

}  // namespace

CsvParser::CsvParser(char delimiter) {
  csv_init(&parser_, CSV_STRICT | CSV_STRICT_FINI);
  csv_set_delim(&parser_, delimiter);
}

CsvParser::~CsvParser() { csv_free(&parser_); }

void CsvParser::OnCell(void* text, size_t size, void* self) {
  auto& parser = *static_cast<CsvParser*>(self);
  parser.text_.append(static_cast<const char*>(text), size);
  parser.ends_.push_back(parser.text_.size());
}

void CsvParser::OnRecord(int /*ending*/, void* self) {
  auto& parser = *static_cast<CsvParser*>(self);
  parser.cells_.clear();
  size_t start = 0;
  for (const size_t end : parser.ends_) {
    parser.cells_.emplace_back(parser.text_.data() + start, end - start);
    start = end;
  }
  parser.ends_.clear();
  parser.complete_ = true;
}

CsvParser::State CsvParser::Feed(std::string_view line) {
  if (complete_) text_.clear();
  complete_ = false;
  if (csv_parse(&parser_, line.data(), line.size(), OnCell, OnRecord, this) != line.size()) {
    if (csv_error(&parser_) != CSV_EPARSE) throw std::bad_alloc();
    return State::kMisquoted;
  }
  return complete_ ? State::kComplete : State::kIncomplete;
}

CsvParser::State CsvParser::Finish() {
  complete_ = false;
  if (csv_fini(&parser_, OnCell, OnRecord, this) != 0) return State::kMisquoted;
  return complete_ ? State::kComplete : State::kIncomplete;
}

std::vector<std::string> SplitList(std::string_view flag, std::string_view list) {
  CsvParser parser(',');
  if (parser.Feed(Trim(list)) != CsvParser::State::kIncomplete || parser.Finish() != CsvParser::State::kComplete) {
    Fail(flag, " takes one line of values between commas, not ", Quoted(list), "; ", kQuoting);
  }
  return {parser.cells().begin(), parser.cells().end()};
}

CsvReader::CsvReader(const InputFile& file, const std::string& encoding, const std::string& delimiter)
    : file_(file), lines_(file, encoding), delimiter_(ChooseDelimiter(file, encoding, delimiter)), parser_(delimiter_) {
  LineReader ahead(file, encoding);
  if (AnnouncedDelimiter(ahead.Next().value_or(""))) lines_.Next();
  if (!NextRecord()) Fail(file.name(), " is empty");
  for (const std::string_view name : parser_.cells()) header_.emplace_back(Trim(name));
  header_line_ = line_;
}

bool CsvReader::NextRecord() {
  for (size_t bytes = 0;;) {
    const std::optional<std::string_view> text = lines_.Next();
    if (bytes == 0 && text && Trim(*text).empty()) continue;
    if (bytes == 0) line_ = lines_.line();
    bytes += text ? text->size() : 0;
    const CsvParser::State state = text ? parser_.Feed(*text) : parser_.Finish();
    if (state == CsvParser::State::kComplete) {
      if (!AllEmpty(parser_.cells())) return true;
      bytes = 0;
    } else if (state == CsvParser::State::kMisquoted || bytes > kRecordBytes) {
      Fail(LineOf(file_, line_), ": a quote is out of place or never closed; ", kQuoting);
    }
    if (!text) return false;
  }
}

bool CsvReader::Next() {
  if (!NextRecord()) return false;
  const std::span<const std::string_view> cells = parser_.cells();
  if (cells.size() >= header_.size() && AllEmpty(cells.subspan(header_.size()))) return true;
  Fail(LineOf(file_, line_), " has ", Count(cells.size(), "cell"), ", but the header on line ", header_line_, " (",
       Quoted(header_[0]), header_.size() > 1 ? ", ..." : "", ") has ", header_.size(),
       header_.size() <= 2 && cells.size() > header_.size() ? "; remove any title above the column names" : "");
}

}  // namespace knn::cli
