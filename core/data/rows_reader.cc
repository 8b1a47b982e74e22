#include "core/data/rows_reader.h"

#include <algorithm>
#include <atomic>
#include <cmath>

#include "core/data/sparse_reader.h"
#include "core/data/status.h"
#include "core/data/wide.h"
#include "core/parallel/parallel_for.h"
#include "knn/v1/limits.h"

namespace knn {
namespace {

// Returns whether all are finite. It has no early exit, so that it vectorizes.
KNN_WIDE bool CopyFinite(std::span<const float> values, float* out) {
  uint32_t bad = 0;
  for (const float value : values) {
    bad |= std::isfinite(value) ? 0 : 1;
    *out++ = value;
  }
  return bad == 0;
}

}  // namespace

using Spec = v1::CollectionSpec;

absl::Status RowsReader::Read(const v1::Features& features) {
  switch (features.kind_case()) {
    case v1::Features::kVectors:
      return AppendVectors(features.vectors().values(), features.vectors().dimensions());
    case v1::Features::kRows:
      KNN_RETURN_IF_ERROR(Admit(Spec::kTable, TableReader::CountRows(features.rows())));
      return table_.Read(features.rows());
    case v1::Features::kBitVectors:
      return AppendBits(features.bit_vectors());
    case v1::Features::kTexts:
      KNN_RETURN_IF_ERROR(Admit(Spec::kText, features.texts().values_size()));
      for (const std::string& text : features.texts().values()) KNN_RETURN_IF_ERROR(AppendText(text));
      return absl::OkStatus();
    case v1::Features::kSparseVectors:
      KNN_RETURN_IF_ERROR(Admit(Spec::kSparse, features.sparse_vectors().counts_size()));
      return AppendSparse(schema_, features.sparse_vectors(), rows_);
    case v1::Features::kTokenSets:
      KNN_RETURN_IF_ERROR(Admit(Spec::kTokens, features.token_sets().counts_size()));
      return AppendSparse(schema_, features.token_sets(), rows_);
    case v1::Features::kId:
    case v1::Features::kIds:
      return Invalid("only a query can give ids in place of features");
    default:
      return ReadOne(features);
  }
}

absl::Status RowsReader::Read(const v1::Point& point) { return ReadOne(point); }

template <typename Message>
absl::Status RowsReader::ReadOne(const Message& message) {
  if (message.has_vector()) return AppendVectors(message.vector().values(), message.vector().values_size());
  if (message.has_bits()) return AppendBits(message.bits());
  if (message.has_text()) return AppendText(message.text());
  if (message.has_row()) {
    KNN_RETURN_IF_ERROR(Admit(Spec::kTable, 1));
    return table_.Read(message.row());
  }
  if (message.has_sparse()) {
    KNN_RETURN_IF_ERROR(Admit(Spec::kSparse, 1));
    return AppendSparse(schema_, message.sparse(), rows_);
  }
  if (message.has_tokens()) {
    KNN_RETURN_IF_ERROR(Admit(Spec::kTokens, 1));
    return AppendSparse(schema_, message.tokens(), rows_);
  }
  return Invalid("row {} has no features; set its {}", rows_.size,
                 schema_.is_table() ? "row" : Spec::descriptor()->FindFieldByNumber(schema_.kind())->name());
}

absl::Status RowsReader::Admit(FeatureKind kind, size_t count) const {
  if (kind != schema_.kind()) {
    return Invalid("row {} is a {}, but the collection holds {}s", rows_.size, NounFor(kind), NounFor(schema_.kind()));
  }
  KNN_RETURN_IF_ERROR(CheckCount("the number of rows", rows_.size + count, limits::kRowsPerRequest));
  return CheckCount("rows times columns", (rows_.size + count) * schema_.feature_count(), limits::kCellsPerRequest);
}

absl::Status RowsReader::AppendVectors(const google::protobuf::RepeatedField<float>& given, size_t dimensions) {
  const std::span<const float> values(given.data(), given.size());
  const size_t count = values.size() / std::max<size_t>(dimensions, 1);
  KNN_RETURN_IF_ERROR(Admit(Spec::kVector, count));
  if (dimensions != rows_.width) {
    return Invalid("row {} has {} dimensions; the collection has {}", rows_.size, dimensions, rows_.width);
  }
  if (const size_t rest = values.size() % dimensions; rest != 0) {
    return Invalid("row {} has {} dimensions; the collection has {}", rows_.size + count, rest, rows_.width);
  }
  const size_t before = rows_.vectors.size();
  rows_.vectors.resize(before + values.size());
  std::atomic<bool> has_bad = false;
  ParallelFor(values.size(), size_t{1} << 16, [&](size_t begin, size_t end) {
    if (!CopyFinite(values.subspan(begin, end - begin), &rows_.vectors[before + begin])) has_bad = true;
  });
  if (has_bad) {
    rows_.vectors.resize(before);
    const size_t at = std::ranges::find_if(values, [](float value) { return !std::isfinite(value); }) - values.begin();
    return Invalid("row {}, dimension {}: the value is {}; expected a finite float32", rows_.size + at / dimensions,
                   at % dimensions, values[at]);
  }
  rows_.size += count;
  return absl::OkStatus();
}

absl::Status RowsReader::AppendBits(std::string_view digits) {
  KNN_RETURN_IF_ERROR(Admit(Spec::kBits, 1));
  if (const size_t at = digits.find_first_not_of("01"); at != std::string_view::npos) {
    return Invalid("row {}, bit {}: expected 0 or 1, not the start of {}", rows_.size, at, Quote(digits.substr(at)));
  }
  v1::BitBatch batch;
  batch.set_length(digits.size());
  std::string& packed = batch.mutable_packed()->assign(PackedBytes(digits.size()), 0);
  for (size_t bit = 0; bit < digits.size(); ++bit) packed[bit / 8] |= digits[bit] == '1' ? MaskOfBit(bit) : 0;
  return AppendBits(batch);
}

absl::Status RowsReader::AppendBits(const v1::BitBatch& batch) {
  const size_t length = batch.length();
  const size_t width = std::max<size_t>(PackedBytes(length), 1);
  KNN_RETURN_IF_ERROR(Admit(Spec::kBits, batch.packed().size() / width));
  if (length != schema_.length()) {
    return Invalid("row {} has {} bits; the collection has {}", rows_.size, length, schema_.length());
  }
  for (std::string_view rest = batch.packed(); !rest.empty(); rest.remove_prefix(width)) {
    if (rest.size() < width) return Invalid("row {} has {} bytes; expected {}", rows_.size, rest.size(), width);
    if ((rest[width - 1] & (MaskOfBit(length - 1) - 1)) != 0) {
      return Invalid("row {} has a bit set past its {}; the first bit is the highest of its byte", rows_.size, length);
    }
    rows_.strings.push_back(rest.substr(0, width));
    ++rows_.size;
  }
  return absl::OkStatus();
}

absl::Status RowsReader::AppendText(std::string_view text) {
  KNN_RETURN_IF_ERROR(Admit(Spec::kText, 1));
  if (const size_t length = CountCharacters(text); length != schema_.length()) {
    return Invalid("row {}: {} has {} characters; the collection has {}", rows_.size, Quote(text), length,
                   schema_.length());
  }
  rows_.strings.push_back(text);
  ++rows_.size;
  return absl::OkStatus();
}

}  // namespace knn
