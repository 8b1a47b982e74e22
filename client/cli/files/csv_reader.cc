#include "client/cli/files/csv_reader.h"

#include <algorithm>
#include <new>

#include "client/cli/text/message.h"

namespace knn::cli {
namespace {

constexpr std::string_view kQuoting = "a cell with a quote in it must be in quotes, with that quote doubled";

// The top bit of each byte that is 0.
uint64_t ZeroBytes(uint64_t word) {
  constexpr uint64_t kLow = kEachByte * 0x7f;
  return ~(((word & kLow) + kLow) | word | kLow);
}

bool AllEmpty(std::span<const std::string_view> cells) { return std::ranges::all_of(cells, &std::string_view::empty); }

}  // namespace

CsvParser::CsvParser(char delimiter) : delimiter_(delimiter) {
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
  parser.count_ = parser.cells_.size();
  parser.ends_.clear();
  parser.complete_ = true;
}

bool CsvParser::SplitPlain(std::string_view line) {
  if (!line.ends_with('\n')) return false;
  line.remove_suffix(line.ends_with("\r\n") ? 2 : 1);
  if (line.empty()) return false;
  const uint64_t delimiters = kEachByte * static_cast<uint8_t>(delimiter_);
  size_t count = 0;
  size_t start = 0;
  size_t quotes = 0;
  bool has_spaces = false;
  for (size_t at = 0; at < line.size(); at += 8) {
    const size_t left = line.size() - at;
    const uint64_t word = left >= 8 ? LoadWord({line.data() + at, 8}) : LoadWord({line.data() + at, left});
    if (cells_.size() <= count + 8) cells_.resize(2 * count + 9);
    std::string_view* cells = cells_.data();
    for (uint64_t found = ZeroBytes(word ^ delimiters); found != 0; found &= found - 1) {
      const size_t end = at + std::countr_zero(found) / 8;
      cells[count++] = {line.data() + start, end - start};
      start = end + 1;
    }
    quotes += (ZeroBytes(word ^ kEachByte * '"') >> 7) * kEachByte >> 56;
    has_spaces |= (ZeroBytes(word ^ kEachByte * ' ') | ZeroBytes(word ^ kEachByte * '\t')) != 0;
  }
  cells_[count] = line.substr(start);
  count_ = count + 1;
  if (quotes == 0 && !has_spaces) return true;
  for (std::string_view& cell : std::span(cells_.data(), count_)) {
    if (has_spaces) cell = Trim(cell);
    if (cell.size() < 2 || cell.front() != '"' || cell.back() != '"') continue;
    cell = {cell.data() + 1, cell.size() - 2};
    quotes -= 2;
  }
  return quotes == 0;
}

CsvParser::State CsvParser::Feed(std::string_view line) {
  if (complete_ && SplitPlain(line)) return State::kComplete;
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

std::string SkipAdvice(size_t line) {
  return Cat("if the column names are on line ", line, ", under a title, give --skip ", line - 1);
}

CsvRecords::CsvRecords(const InputFile& file, const CsvLayout& layout)
    : file_(file), lines_(file, layout.encoding), parser_(layout.delimiter) {
  while (lines_.line() < layout.skipped_lines && lines_.Next()) {
  }
}

bool CsvRecords::Next() {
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
      Fail(Where(), ": a quote is out of place or never closed; ", kQuoting);
    }
    if (!text) return false;
  }
}

CsvReader::CsvReader(const InputFile& file, const CsvLayout& layout)
    : CsvRecords(file, layout), header_(layout.names), model_("--names"), has_header_(layout.has_header) {
  if (!CsvRecords::Next()) Fail(file.name(), " is empty", layout.skipped_lines > 0 ? " after what is skipped" : "");
  if (!header_.empty()) return;
  for (const std::string_view cell : cells()) {
    header_.push_back(has_header_ ? std::string(Trim(cell)) : Cat("x", header_.size()));
  }
  model_ = Cat("line ", line());
  if (has_header_)
    model_ = Cat("the header on ", model_, " (", Quoted(header_[0]), header_.size() > 1 ? ", ...)" : ")");
}

bool CsvReader::Next() {
  const bool is_first = rows_++ == 0;
  if ((has_header_ || !is_first) && !CsvRecords::Next()) return false;
  const size_t count = cells().size();
  if (count >= header_.size() && AllEmpty(cells().subspan(header_.size()))) return true;
  std::string advice;
  if (is_first && has_header_) advice = "; " + SkipAdvice(line());
  if (header_.size() == 1) advice += "; if one column has decimal commas, give --delimiter ';'";
  Fail(Where(), " has ", Count(count, "cell"), ", but ", model_, " has ", header_.size(), advice);
}

}  // namespace knn::cli
