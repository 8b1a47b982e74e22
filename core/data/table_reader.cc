#include "core/data/table_reader.h"

#include <algorithm>
#include <limits>

#include "core/data/status.h"

namespace knn {

using google::protobuf::Value;

size_t TableReader::CountRows(const v1::RowBatch& batch) {
  int count = 0;
  for (const v1::ColumnValues& values : batch.columns()) {
    count = std::max({count, values.numbers_size(), values.texts_size()});
  }
  return count;
}

TableReader::TableReader(const Schema& schema, Rows* rows) : schema_(schema), rows_(*rows) {
  coders_.reserve(rows_.categories.size());
  for (CodedColumn& column : rows_.categories) coders_.emplace_back(&column.dictionary);
}

absl::Status TableReader::Read(const google::protobuf::Struct& row) {
  const size_t at = rows_.size;
  AppendBlankRows(1);
  for (const auto& [name, value] : row.fields()) {
    const absl::StatusOr<uint32_t> feature = schema_.FindColumn(name);
    if (!feature.ok()) return At(fmt::format("row {}", at), feature.status());
    absl::Status status;
    if (value.kind_case() == Value::kNumberValue) {
      status = SetNumber(at, *feature, value.number_value());
    } else if (value.kind_case() == Value::kStringValue) {
      status = SetText(at, *feature, value.string_value());
    } else if (value.kind_case() != Value::kNullValue) {
      status = Invalid("expected a number, a text or null");
    }
    if (!status.ok()) return AtCell(at, *feature, status);
  }
  return absl::OkStatus();
}

absl::Status TableReader::Read(const v1::RowBatch& batch) {
  const size_t first_row = rows_.size;
  AppendBlankRows(CountRows(batch));
  std::vector<bool> given(schema_.feature_count());
  for (const v1::ColumnValues& values : batch.columns()) {
    KNN_ASSIGN_OR_RETURN(const uint32_t feature, schema_.FindColumn(values.name()));
    if (given[feature]) return Invalid("column {} is given twice", Quote(values.name()));
    given[feature] = true;
    KNN_RETURN_IF_ERROR(ReadColumn(values, feature, first_row));
  }
  const size_t absent = std::find(given.begin(), given.end(), false) - given.begin();
  if (absent < given.size()) return Invalid("the batch lacks column {}", Quote(schema_.column(absent).name()));
  return absl::OkStatus();
}

absl::Status TableReader::ReadColumn(const v1::ColumnValues& values, size_t feature, size_t first_row) {
  const size_t count = rows_.size - first_row;
  const bool numeric = schema_.column(feature).type() == v1::COLUMN_TYPE_NUMERIC;
  const size_t size = numeric ? values.numbers_size() : values.texts_size();
  if (size != count || static_cast<size_t>(values.numbers_size()) + values.texts_size() != count) {
    return Invalid("column {} has {} numbers and {} texts; expected {} {}", Quote(values.name()), values.numbers_size(),
                   values.texts_size(), count, numeric ? "numbers" : "texts");
  }
  std::vector<bool> missing(count);
  for (const uint32_t row : values.missing()) {
    if (row >= count) return Invalid("column {} lists row {} as missing, of {} rows", Quote(values.name()), row, count);
    missing[row] = true;
  }
  for (size_t i = 0; i < count; ++i) {
    if (missing[i]) continue;
    const size_t row = first_row + i;
    const absl::Status status =
        numeric ? SetNumber(row, feature, values.numbers(i)) : SetText(row, feature, values.texts(i));
    if (!status.ok()) return AtCell(row, feature, status);
  }
  return absl::OkStatus();
}

void TableReader::AppendBlankRows(size_t count) {
  rows_.size += count;
  rows_.numbers.resize(rows_.size * rows_.width, std::numeric_limits<double>::quiet_NaN());
  for (CodedColumn& column : rows_.categories) column.codes.resize(rows_.size, CodedColumn::kMissing);
}

absl::Status TableReader::SetNumber(size_t row, size_t feature, double number) {
  if (schema_.column(feature).type() != v1::COLUMN_TYPE_NUMERIC)
    return Invalid("expected a text, not the number {}", number);
  rows_.numbers[row * rows_.width + schema_.slot(feature)] = number;
  return schema_.CheckValue(feature, number);
}

absl::Status TableReader::SetText(size_t row, size_t feature, const std::string& text) {
  const size_t slot = schema_.slot(feature);
  const v1::ColumnType type = schema_.column(feature).type();
  if (type == v1::COLUMN_TYPE_NUMERIC) return Invalid("expected a number, not the text {}", Quote(text));
  if (type == v1::COLUMN_TYPE_ORDINAL) {
    KNN_ASSIGN_OR_RETURN(rows_.numbers[row * rows_.width + slot], schema_.FindLevel(feature, text));
    return absl::OkStatus();
  }
  KNN_RETURN_IF_ERROR(CheckText("the category", text, /*may_be_empty=*/true));
  rows_.categories[slot].codes[row] = coders_[slot](text);
  return absl::OkStatus();
}

absl::Status TableReader::AtCell(size_t row, size_t feature, const absl::Status& error) const {
  return At(fmt::format("row {}, column {}", row, Quote(schema_.column(feature).name())), error);
}

}  // namespace knn
