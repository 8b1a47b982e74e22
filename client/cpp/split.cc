#include "client/cpp/split.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "knn/v1/limits.h"

namespace knn::client {
namespace {

// Room for the request id and for the messages that wrap the rows.
constexpr size_t kEnvelopeBytes = 1024;

static_assert(limits::kRequestBytes / 2 <= limits::kCellsPerRequest);

size_t Length(const v1::ColumnValues& column) { return std::max(column.numbers_size(), column.texts_size()); }

absl::Status CheckColumn(const v1::ColumnValues& column, size_t rows) {
  const auto fault = [&](const auto&... words) {
    return absl::InvalidArgumentError(absl::StrCat("column \"", column.name(), "\" ", words...));
  };
  if (!column.numbers().empty() && !column.texts().empty()) return fault("has both numbers and texts");
  if (Length(column) != rows) return fault("has ", Length(column), " values, but the first column has ", rows);
  for (const uint32_t row : column.missing()) {
    if (row >= rows) return fault("lists row ", row, " as missing, but has ", rows, " rows");
  }
  return absl::OkStatus();
}

}  // namespace

std::vector<Part> Split(size_t rows, size_t max_rows, size_t fixed_bytes,
                        const std::function<size_t(size_t row)>& row_bytes) {
  std::vector<Part> parts(1);
  size_t bytes = 0;
  for (size_t row = 0; row < rows; ++row) {
    const size_t size = row_bytes(row);
    const size_t held = row - parts.back().begin;
    if (held == max_rows || (held > 0 && kEnvelopeBytes + fixed_bytes + bytes + size > limits::kRequestBytes)) {
      parts.push_back({row, row});
      bytes = 0;
    }
    bytes += size;
    ++parts.back().end;
  }
  return parts;
}

bool IsBatch(const v1::Features& features) { return features.has_vectors() || features.has_rows(); }

absl::StatusOr<size_t> CountRows(const v1::Features& batch) {
  if (batch.has_vectors()) {
    const size_t values = batch.vectors().values_size();
    const size_t dimensions = batch.vectors().dimensions();
    if (dimensions != 0 && values % dimensions == 0) return values / dimensions;
    return absl::InvalidArgumentError(
        absl::StrCat("a batch of ", values, " values is not a whole number of vectors of ", dimensions, " dimensions"));
  }
  const auto& columns = batch.rows().columns();
  const size_t rows = columns.empty() ? 0 : Length(columns[0]);
  for (const v1::ColumnValues& column : columns) {
    if (absl::Status status = CheckColumn(column, rows); !status.ok()) return status;
  }
  return rows;
}

size_t FixedBytes(const v1::Features& batch) {
  size_t bytes = 0;
  for (const v1::ColumnValues& column : batch.rows().columns()) bytes += column.name().size() + 4 * kFieldOverhead;
  return bytes;
}

size_t RowBytes(const v1::Features& batch, size_t row) {
  size_t bytes = batch.vectors().dimensions() * sizeof(float);
  for (const v1::ColumnValues& column : batch.rows().columns()) {
    bytes += column.texts().empty() ? sizeof(double) : column.texts(row).size() + kFieldOverhead;
    if (!column.missing().empty()) bytes += sizeof(uint32_t);
  }
  return bytes;
}

v1::Features CopyRows(const v1::Features& batch, Part part) {
  v1::Features copy;
  if (batch.has_vectors()) {
    const size_t dimensions = batch.vectors().dimensions();
    const float* values = batch.vectors().values().data();
    copy.mutable_vectors()->set_dimensions(dimensions);
    copy.mutable_vectors()->mutable_values()->Add(values + part.begin * dimensions, values + part.end * dimensions);
    return copy;
  }
  v1::RowBatch& rows = *copy.mutable_rows();
  for (const v1::ColumnValues& from : batch.rows().columns()) {
    v1::ColumnValues& to = *rows.add_columns();
    to.set_name(from.name());
    if (from.texts().empty()) {
      to.mutable_numbers()->Add(from.numbers().begin() + part.begin, from.numbers().begin() + part.end);
    } else {
      to.mutable_texts()->Add(from.texts().begin() + part.begin, from.texts().begin() + part.end);
    }
    for (const uint32_t row : from.missing()) {
      if (row >= part.begin && row < part.end) to.add_missing(row - part.begin);
    }
  }
  return copy;
}

}  // namespace knn::client
