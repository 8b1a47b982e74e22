#include "client/cpp/packed_rows.h"

#include <google/protobuf/io/coded_stream.h>

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "client/cpp/batches.h"
#include "knn/v1/limits.h"

namespace knn::client {
namespace {

using google::protobuf::io::CodedOutputStream;

static_assert(limits::kRequestBytes / 2 <= limits::kCellsPerRequest);

template <typename... Words>
absl::Status Invalid(const Words&... words) {
  return absl::InvalidArgumentError(absl::StrCat(words...));
}

size_t Length(const v1::ColumnValues& column) { return std::max(column.numbers_size(), column.texts_size()); }

absl::Status CheckColumn(const v1::ColumnValues& column, size_t rows) {
  const auto fault = [&](const auto&... words) { return Invalid("column \"", column.name(), "\" ", words...); };
  if (!column.numbers().empty() && !column.texts().empty()) return fault("has both numbers and texts");
  if (Length(column) != rows) return fault("has ", Length(column), " values, but the first column has ", rows);
  for (const uint32_t row : column.missing()) {
    if (row >= rows) return fault("lists row ", row, " as missing, but has ", rows, " rows");
  }
  return absl::OkStatus();
}

size_t TextBytes(const google::protobuf::RepeatedPtrField<std::string>& texts, Part part) {
  size_t bytes = 0;
  for (size_t i = part.begin; i < part.end; ++i) bytes += texts[i].size() + kFieldOverhead;
  return bytes;
}

template <typename Array>
void CopyPart(const Array& from, Part part, Array* to) {
  to->Add(from.begin() + part.begin, from.begin() + part.end);
}

void CopyTable(const v1::RowBatch& table, Part part, v1::RowBatch* copy) {
  for (const v1::ColumnValues& from : table.columns()) {
    v1::ColumnValues& to = *copy->add_columns();
    to.set_name(from.name());
    if (from.texts().empty()) {
      CopyPart(from.numbers(), part, to.mutable_numbers());
    } else {
      CopyPart(from.texts(), part, to.mutable_texts());
    }
    for (const uint32_t row : from.missing()) {
      if (row >= part.begin && row < part.end) to.add_missing(row - part.begin);
    }
  }
}

}  // namespace

absl::StatusOr<PackedRows> PackedRows::Of(const v1::Features& batch) {
  PackedRows rows(batch);
  if (absl::Status status = rows.Measure(); !status.ok()) return status;
  return rows;
}

absl::StatusOr<PackedRows> PackedRows::Of(std::span<const float> vectors, size_t dimensions) {
  static const v1::Features* const kOfVectors = new v1::Features(Vectors({}, 1));
  PackedRows rows(*kOfVectors);
  rows.vectors_ = vectors;
  if (absl::Status status = rows.MeasureEven(vectors.size(), dimensions, "values"); !status.ok()) return status;
  return rows;
}

absl::Status PackedRows::Measure() {
  switch (batch_->kind_case()) {
    case v1::Features::kVectors:
      vectors_ = std::span(batch_->vectors().values().data(), batch_->vectors().values_size());
      return MeasureEven(vectors_.size(), batch_->vectors().dimensions(), "values");
    case v1::Features::kRows:
      return MeasureTable();
    case v1::Features::kBitVectors:
      return MeasureEven(batch_->bit_vectors().packed().size(), (size_t{batch_->bit_vectors().length()} + 7) / 8,
                         "bytes");
    case v1::Features::kTexts:
      return MeasureEven(batch_->texts().values_size(), 1, "strings");
    case v1::Features::kIds:
      return MeasureEven(batch_->ids().values_size(), 1, "ids");
    case v1::Features::kSparseVectors: {
      const v1::SparseBatch& sparse = batch_->sparse_vectors();
      if (sparse.indices_size() != sparse.values_size()) {
        return Invalid("a batch has ", sparse.indices_size(), " indices but ", sparse.values_size(), " values");
      }
      return MeasureCounted(sparse.counts(), sparse.indices_size(), "entries");
    }
    case v1::Features::kTokenSets:
      return MeasureCounted(batch_->token_sets().counts(), batch_->token_sets().values_size(), "tokens");
    default:
      return Invalid("the features must be a batch, such as `vectors` or `rows`");
  }
}

absl::Status PackedRows::MeasureEven(size_t items, size_t width, const char* unit) {
  if (width == 0 || items % width != 0) {
    return Invalid("a batch of ", items, " ", unit, " is not a whole number of vectors of ", width, " ", unit);
  }
  width_ = width;
  size_ = items / width;
  return absl::OkStatus();
}

absl::Status PackedRows::MeasureCounted(const google::protobuf::RepeatedField<uint32_t>& counts, size_t items,
                                        const char* unit) {
  size_ = counts.size();
  starts_ = {0};
  for (const uint32_t count : counts) starts_.push_back(starts_.back() + count);
  if (starts_.back() == items) return absl::OkStatus();
  return Invalid("the counts of a batch add up to ", starts_.back(), ", but it has ", items, " ", unit);
}

absl::Status PackedRows::MeasureTable() {
  const auto& columns = batch_->rows().columns();
  size_ = columns.empty() ? 0 : Length(columns[0]);
  for (const v1::ColumnValues& column : columns) {
    if (absl::Status status = CheckColumn(column, size_); !status.ok()) return status;
  }
  return absl::OkStatus();
}

Part PackedRows::Items(Part rows) const {
  if (starts_.empty()) return {rows.begin * width_, rows.end * width_};
  return {starts_[rows.begin], starts_[rows.end]};
}

size_t PackedRows::FixedBytes() const {
  size_t bytes = 0;
  for (const v1::ColumnValues& column : batch_->rows().columns()) bytes += column.name().size() + 4 * kFieldOverhead;
  return bytes;
}

size_t PackedRows::RowBytes(size_t row) const {
  const Part items = Items({row, row + 1});
  size_t bytes = starts_.empty() ? 0 : CodedOutputStream::VarintSize64(items.end - items.begin);
  switch (batch_->kind_case()) {
    case v1::Features::kVectors:
      return width_ * sizeof(float);
    case v1::Features::kBitVectors:
      return width_;
    case v1::Features::kTexts:
      return TextBytes(batch_->texts().values(), items);
    case v1::Features::kIds:
      return TextBytes(batch_->ids().values(), items);
    case v1::Features::kTokenSets:
      return bytes + TextBytes(batch_->token_sets().values(), items);
    case v1::Features::kSparseVectors:
      for (size_t i = items.begin; i < items.end; ++i) {
        bytes += CodedOutputStream::VarintSize32(batch_->sparse_vectors().indices(i)) + sizeof(float);
      }
      return bytes;
    default:
      for (const v1::ColumnValues& column : batch_->rows().columns()) {
        bytes += column.texts().empty() ? sizeof(double) : TextBytes(column.texts(), items);
        if (!column.missing().empty()) bytes += sizeof(uint32_t);
      }
      return bytes;
  }
}

v1::Features PackedRows::Copy(Part part) const {
  const Part items = Items(part);
  v1::Features copy;
  switch (batch_->kind_case()) {
    case v1::Features::kVectors:
      return Vectors(vectors_.subspan(items.begin, items.end - items.begin), width_);
    case v1::Features::kBitVectors:
      copy.mutable_bit_vectors()->set_length(batch_->bit_vectors().length());
      copy.mutable_bit_vectors()->set_packed(
          batch_->bit_vectors().packed().substr(items.begin, items.end - items.begin));
      break;
    case v1::Features::kTexts:
      CopyPart(batch_->texts().values(), items, copy.mutable_texts()->mutable_values());
      break;
    case v1::Features::kIds:
      CopyPart(batch_->ids().values(), items, copy.mutable_ids()->mutable_values());
      break;
    case v1::Features::kTokenSets:
      CopyPart(batch_->token_sets().counts(), part, copy.mutable_token_sets()->mutable_counts());
      CopyPart(batch_->token_sets().values(), items, copy.mutable_token_sets()->mutable_values());
      break;
    case v1::Features::kSparseVectors:
      CopyPart(batch_->sparse_vectors().counts(), part, copy.mutable_sparse_vectors()->mutable_counts());
      CopyPart(batch_->sparse_vectors().indices(), items, copy.mutable_sparse_vectors()->mutable_indices());
      CopyPart(batch_->sparse_vectors().values(), items, copy.mutable_sparse_vectors()->mutable_values());
      break;
    default:
      CopyTable(batch_->rows(), part, copy.mutable_rows());
  }
  return copy;
}

}  // namespace knn::client
