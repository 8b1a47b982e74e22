#include "client/cli/files/value_list.h"

#include "client/cli/text/message.h"

namespace knn::cli {

ValueList::ValueList(const InputFile& file, const std::string& encoding) : file_(file), encoding_(encoding) {
  if (NpyArray::Matches(file)) {
    array_.emplace(file);
  } else {
    lines_.emplace(file, encoding);
  }
}

void ValueList::ExpectWidth(size_t width) const {
  if (this->width() != width) Fail(file_.name(), " has ", Count(this->width(), "value"), " for each row, not ", width);
}

size_t ValueList::CountRows(size_t at_least) const {
  if (array_) return array_->rows();
  size_t found = 0;
  LineReader lines(file_, encoding_);
  while (const std::optional<std::string_view> line = lines.NextLine()) {
    if (lines.line() <= at_least || !Trim(*line).empty()) found = lines.line();
  }
  return found;
}

void ValueList::Expect(size_t rows, size_t width) const {
  ExpectWidth(width);
  const size_t found = CountRows(rows);
  if (found != rows) Fail(file_.name(), " has ", Count(found, "row"), ", but the array has ", rows);
}

std::string ValueList::Where(size_t row) const {
  return array_ ? Cat(file_.name(), ", row ", row) : LineOf(file_, row + 1);
}

const std::vector<std::string_view>& ValueList::Next() {
  texts_.resize(width());
  for (size_t i = 0; i < texts_.size(); ++i) {
    texts_[i] = array_ ? array_->Text(row_, i) : std::string(Trim(lines_->NextLine().value_or("")));
  }
  ++row_;
  values_.assign(texts_.begin(), texts_.end());
  return values_;
}

}  // namespace knn::cli
