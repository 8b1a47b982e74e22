#include "client/cli/files/csv_reader.h"

#include <algorithm>
#include <new>

#include "client/cli/text/message.h"

namespace knn::cli {
namespace {

constexpr std::string_view kQuoting = "a cell with a quote in it must be in quotes, with that quote doubled";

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
  parser.ends_.clear();
  parser.complete_ = true;
}

bool CsvParser::SplitPlain(std::string_view line) {
  if (!line.ends_with('\n') || line.find('"') != std::string_view::npos) return false;
  line.remove_suffix(line.ends_with("\r\n") ? 2 : 1);
  cells_.clear();
  for (size_t start = 0, end = 0; start <= line.size(); start = end + 1) {
    end = std::min(line.find(delimiter_, start), line.size());
    cells_.push_back(Trim(line.substr(start, end - start)));
  }
  return true;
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
