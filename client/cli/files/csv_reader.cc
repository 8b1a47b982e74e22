#include "client/cli/files/csv_reader.h"

#include <algorithm>

#include "client/cli/text/message.h"

namespace knn::cli {
namespace {

bool AllEmpty(std::span<const std::string_view> cells) { return std::ranges::all_of(cells, &std::string_view::empty); }

}  // namespace

std::string SkipAdvice(size_t line) {
  return Cat("if the column names are on line ", line, ", under a title, give --skip ", line - 1);
}

CsvRecords::CsvRecords(const InputFile& file, const CsvLayout& layout)
    : LineReader(file, layout.encoding), splitter_(layout.delimiter) {
  while (line_ < layout.skipped_lines && NextLine()) {
  }
  KeepQuotesWhole();
}

bool CsvRecords::NextRecord() {
  while (HasText()) {
    first_line_ = line_ + 1;
    const CsvSplitter::Outcome outcome = splitter_.Split(block_, at_, line_);
    if (outcome == CsvSplitter::Outcome::kUnclosed && !block_.failure.empty()) Fail(block_.failure);
    if (outcome != CsvSplitter::Outcome::kSplit) Fail(Here(), ": a quote is out of place or never closed; ", kQuoting);
    if (!AllEmpty(cells())) return true;
  }
  return false;
}

CsvReader::CsvReader(const InputFile& file, const CsvLayout& layout)
    : CsvRecords(file, layout), header_(layout.names), model_("--names"), has_header_(layout.has_header) {
  if (!NextRecord()) Fail(file.name(), " is empty", layout.skipped_lines > 0 ? " after what is skipped" : "");
  if (!header_.empty()) return;
  for (const std::string_view cell : cells()) {
    header_.push_back(has_header_ ? std::string(Trim(cell)) : Cat("x", header_.size()));
  }
  model_ = Cat("line ", first_line());
  if (has_header_)
    model_ = Cat("the header on ", model_, " (", Quoted(header_[0]), header_.size() > 1 ? ", ...)" : ")");
}

bool CsvReader::NextRow() {
  const bool is_first = rows_++ == 0;
  if ((has_header_ || !is_first) && !NextRecord()) return false;
  const size_t count = cells().size();
  if (count >= header_.size() && AllEmpty(cells().subspan(header_.size()))) return true;
  std::string advice;
  if (is_first && has_header_) advice = "; " + SkipAdvice(first_line());
  if (header_.size() == 1) advice += "; if one column has decimal commas, give --delimiter ';'";
  Fail(Here(), " has ", Count(count, "cell"), ", but ", model_, " has ", header_.size(), advice);
}

}  // namespace knn::cli
