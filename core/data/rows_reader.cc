#include "core/data/rows_reader.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/data/status.h"
#include "knn/v1/limits.h"

namespace knn {

using google::protobuf::Value;

RowsReader::RowsReader(const Schema& schema, Rows* rows) : schema_(schema), rows_(*rows) {
  coders_.reserve(rows_.categories.size());
  for (CodedColumn& column : rows_.categories) coders_.emplace_back(&column.dictionary);
}

absl::Status RowsReader::Read(const v1::Features& features) {
  switch (features.kind_case()) {
    case v1::Features::kVector:
      return ReadVector(features.vector());
    case v1::Features::kRow:
      return ReadRow(features.row());
    case v1::Features::kVectors:
      return ReadVectors(features.vectors());
    case v1::Features::kRows:
      return ReadRows(features.rows());
    case v1::Features::KIND_NOT_SET:
      break;
  }
  return Invalid("no features were given; set {}", schema_.is_table() ? "row or rows" : "vector or vectors");
}

absl::Status RowsReader::Read(const v1::Point& point) {
  if (point.has_vector()) return ReadVector(point.vector());
  if (point.has_row()) return ReadRow(point.row());
  return Invalid("row {} has no features; set its {}", rows_.size, schema_.is_table() ? "row" : "vector");
}

absl::Status RowsReader::ReadVector(const v1::Vector& vector) {
  return AppendVectors({vector.values().data(), static_cast<size_t>(vector.values_size())}, vector.values_size());
}

absl::Status RowsReader::ReadVectors(const v1::VectorBatch& batch) {
  return AppendVectors({batch.values().data(), static_cast<size_t>(batch.values_size())}, batch.dimensions());
}

absl::Status RowsReader::AppendVectors(std::span<const float> values, size_t dimensions) {
  const size_t count = values.size() / std::max<size_t>(dimensions, 1);
  KNN_RETURN_IF_ERROR(CheckRoom(/*table=*/false, count));
  if (dimensions != rows_.width) {
    return Invalid("row {} has {} dimensions; the collection has {}", rows_.size, dimensions, rows_.width);
  }
  if (const size_t rest = values.size() % dimensions; rest != 0) {
    return Invalid("row {} has {} dimensions; the collection has {}", rows_.size + count, rest, rows_.width);
  }
  const auto is_bad = [](float value) { return !std::isfinite(value); };
  // Counting has no early exit, so it vectorizes.
  if (std::ranges::count_if(values, is_bad) != 0) {
    const size_t at = std::ranges::find_if(values, is_bad) - values.begin();
    return Invalid("row {}, dimension {}: the value is {}; expected a finite float32", rows_.size + at / dimensions,
                   at % dimensions, values[at]);
  }
  rows_.vectors.insert(rows_.vectors.end(), values.begin(), values.end());
  rows_.size += count;
  return absl::OkStatus();
}

absl::Status RowsReader::ReadRow(const google::protobuf::Struct& row) {
  const size_t at = rows_.size;
  KNN_RETURN_IF_ERROR(AppendBlankRows(1));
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

absl::Status RowsReader::ReadRows(const v1::RowBatch& batch) {
  size_t count = 0;
  for (const v1::ColumnValues& values : batch.columns()) {
    count =
        std::max<size_t>({count, static_cast<size_t>(values.numbers_size()), static_cast<size_t>(values.texts_size())});
  }
  const size_t first_row = rows_.size;
  KNN_RETURN_IF_ERROR(AppendBlankRows(count));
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

absl::Status RowsReader::ReadColumn(const v1::ColumnValues& values, size_t feature, size_t first_row) {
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

absl::Status RowsReader::AppendBlankRows(size_t count) {
  KNN_RETURN_IF_ERROR(CheckRoom(/*table=*/true, count));
  rows_.size += count;
  rows_.numbers.resize(rows_.size * rows_.width, std::numeric_limits<double>::quiet_NaN());
  for (CodedColumn& column : rows_.categories) column.codes.resize(rows_.size, CodedColumn::kMissing);
  return absl::OkStatus();
}

absl::Status RowsReader::CheckRoom(bool table, size_t count) const {
  if (table != schema_.is_table()) {
    return Invalid("row {} is a {}, but the collection holds {}", rows_.size, table ? "table row" : "vector",
                   table ? "vectors" : "table rows");
  }
  KNN_RETURN_IF_ERROR(CheckCount("the number of rows", rows_.size + count, limits::kRowsPerRequest));
  return CheckCount("rows times columns", (rows_.size + count) * schema_.feature_count(), limits::kCellsPerRequest);
}

absl::Status RowsReader::SetNumber(size_t row, size_t feature, double number) {
  if (schema_.column(feature).type() != v1::COLUMN_TYPE_NUMERIC)
    return Invalid("expected a text, not the number {}", number);
  rows_.numbers[row * rows_.width + schema_.slot(feature)] = number;
  if (!schema_.latitude()) return CheckNumber("the value", number, -limits::kMagnitude);
  if (feature != schema_.latitude()) {
    return number >= -180 && number <= 360 ? absl::OkStatus()
                                           : Invalid("the longitude is {}; expected -180 to 360", number);
  }
  if (std::abs(number) <= 90) return absl::OkStatus();
  return Invalid("the latitude is {}; expected -90 to 90. Are the columns swapped?", number);
}

absl::Status RowsReader::SetText(size_t row, size_t feature, const std::string& text) {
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

absl::Status RowsReader::AtCell(size_t row, size_t feature, const absl::Status& error) const {
  return At(fmt::format("row {}, column {}", row, Quote(schema_.column(feature).name())), error);
}

}  // namespace knn
