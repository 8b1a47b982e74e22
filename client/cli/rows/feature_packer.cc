#include "client/cli/rows/feature_packer.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "absl/strings/ascii.h"
#include "client/cli/spec/settings.h"
#include "client/cpp/utf8.h"
#include "knn/v1/coordinates.h"
#include "knn/v1/limits.h"

namespace knn::cli {
namespace {

// What is left of a request beside a point's attributes, and as much again for the rest.
constexpr size_t kRowBytes = limits::kRequestBytes - 2 * limits::kAttributeBytes;

void CheckName(std::string_view what, std::string_view text) {
  if (!text.empty() && text.size() <= limits::kTextBytes && client::IsUtf8(text)) return;
  throw BadRow("the ", what, " ", Quoted(text), " is not 1 to ", limits::kTextBytes, " bytes of UTF-8");
}

// `given` is the column that the metric names for the coordinate, if any.
void CheckDegrees(const Coordinate& coordinate, const std::string& given, const std::string& column, double number) {
  if (coordinate.Takes(number)) return;
  const auto& usual = coordinate.usual_names;
  if (given.empty() ? std::ranges::count(usual, absl::AsciiStrToLower(column)) == 0 : column != given) return;
  throw BadCell(column, "the ", usual.front(), " is ", number, ", not ", coordinate.lowest, " to ", coordinate.highest,
                "; are the columns swapped?");
}

}  // namespace

FeaturePacker::FeaturePacker(const v1::CollectionSpec& spec)
    : spec_(spec),
      names_(FeatureNames(spec)),
      missing_(spec.file_layout()),
      takes_any_number_(spec.has_table() && !spec.metric().has_jaccard() && !spec.metric().has_haversine() &&
                        !missing_.has_number()),
      checked_texts_(spec.table().columns_size()),
      columns_(spec.table().columns_size()) {
  for (const v1::Column& column : spec.table().columns()) {
    levels_.emplace_back(column.levels().begin(), column.levels().end());
    numeric_.push_back(static_cast<char>(column.levels().empty() && column.type() != v1::COLUMN_TYPE_NOMINAL));
  }
  numeric_.resize(size(), 1);
}

void FeaturePacker::AddNumber(size_t feature, double number) {
  if (spec_.has_bits()) {
    if (number != 0 && number != 1) throw BadCell(names_[feature], number, " is not a bit, 0 or 1");
    AddBit(feature, number == 1);
    return;
  }
  bytes_ += sizeof(double);
  if (spec_.has_vector()) {
    const auto rounded = static_cast<float>(number);
    if (!std::isfinite(rounded)) throw BadCell(names_[feature], number, " is not a finite float32");
    batch_.mutable_vectors()->add_values(rounded);
    return;
  }
  if (!IsNumeric(feature))
    throw BadCell(names_[feature], "it holds text, not numbers such as ", number,
                  "; in a new collection, a column's first value in JSON decides its type");
  if (spec_.metric().has_jaccard() && number != 0 && number != 1) {
    throw BadCell(names_[feature], "jaccard takes 0 or 1, not ", number);
  }
  if (spec_.metric().has_haversine()) {
    CheckDegrees(kLatitude, spec_.metric().haversine().latitude(), names_[feature], number);
    CheckDegrees(kLongitude, spec_.metric().haversine().longitude(), names_[feature], number);
  }
  columns_[feature].add_numbers(CheckMagnitude(names_[feature], number));
}

void FeaturePacker::AddNumbers(std::span<const double> numbers) {
  size_t added = 0;
  if (spec_.has_vector()) {
    auto& values = *batch_.mutable_vectors()->mutable_values();
    values.Reserve(values.size() + static_cast<int>(numbers.size()));
    float* const rounded = values.AddNAlreadyReserved(static_cast<int>(numbers.size()));
    for (; added < numbers.size(); ++added) {
      rounded[added] = static_cast<float>(numbers[added]);
      if (!std::isfinite(rounded[added])) break;
    }
    bytes_ += sizeof(double) * added;
  }
  // This also refuses the number at which a vector stopped.
  for (; added < numbers.size(); ++added) AddNumber(added, numbers[added]);
}

void FeaturePacker::AddText(size_t feature, std::string_view text) {
  if (IsNumeric(feature)) throw BadCell(names_[feature], "it holds numbers, not text such as ", Quoted(text));
  if (!checked_texts_[feature].Repeats(text)) CheckCategory(feature, text);
  bytes_ += sizeof(double);
  // Unlike assign, append need not allow for an overlap.
  columns_[feature].add_texts()->append(text);
}

void FeaturePacker::CheckCategory(size_t feature, std::string_view text) const {
  if (!levels_[feature].empty() && !levels_[feature].contains(text)) {
    const auto& levels = spec_.table().columns(feature).levels();
    throw BadCell(names_[feature], Quoted(text), " is not one of the levels ", List({levels.begin(), levels.end()}));
  }
  CheckText(names_[feature], text);
}

void FeaturePacker::AddMissing(size_t feature) {
  if (!spec_.has_table()) throw BadCell(names_[feature], "the value is missing, which only a table allows");
  bytes_ += sizeof(double);
  v1::ColumnValues& column = columns_[feature];
  column.add_missing(column.numbers_size() + column.texts_size());
  if (IsNumeric(feature)) {
    column.add_numbers(0);
  } else {
    column.add_texts();
  }
}

void FeaturePacker::AddOtherCell(size_t feature, std::string_view cell) {
  // A level such as "NA" was asked for by name, so it is not missing.
  if (missing_(cell) && (!spec_.has_table() || !levels_[feature].contains(cell))) {
    AddMissing(feature);
  } else if (IsNumeric(feature)) {
    AddNumber(feature, ReadNumber(names_[feature], cell));
  } else {
    AddText(feature, cell);
  }
}

void FeaturePacker::AddBit(size_t position, bool bit) {
  std::string& packed = *batch_.mutable_bit_vectors()->mutable_packed();
  if (position % 8 == 0) packed.push_back(0);
  if (bit) packed.back() = static_cast<char>(packed.back() | (0x80 >> position % 8));
  bytes_ = packed.size();
}

void FeaturePacker::AddBits(std::string_view bits) {
  if (const size_t other = bits.find_first_not_of("01"); other != std::string_view::npos) {
    throw BadRow("character ", other + 1, " of the bits ", Quoted(bits), " is not 0 or 1");
  }
  if (bits.size() != size()) throw BadRow(Quoted(bits), " has ", Count(bits.size(), "bit"), ", not ", size());
  for (size_t i = 0; i < bits.size(); ++i) AddBit(i, bits[i] == '1');
}

void FeaturePacker::AddString(std::string_view text) {
  if (!client::IsUtf8(text)) throw BadRow(Quoted(text), " is not UTF-8");
  if (const size_t length = client::CountCharacters(text); length != spec_.text().length()) {
    throw BadRow(Quoted(text), " has ", Count(length, "character"), ", not ", spec_.text().length());
  }
  bytes_ += text.size();
  batch_.mutable_texts()->add_values(std::string(text));
}

void FeaturePacker::AddSparse(const v1::SparseVector& sparse) {
  std::vector<uint32_t> sorted(sparse.indices().begin(), sparse.indices().end());
  if (!std::ranges::is_sorted(sorted)) std::ranges::sort(sorted);
  if (const auto twice = std::ranges::adjacent_find(sorted); twice != sorted.end()) {
    throw BadRow("index ", *twice, " is given twice");
  }
  if (const uint32_t bound = spec_.sparse().dimensions(); bound != 0 && !sorted.empty() && sorted.back() >= bound) {
    throw BadRow("index ", sorted.back(), " is not below the collection's ", Count(bound, "dimension"));
  }
  Weigh(sparse.ByteSizeLong());
  v1::SparseBatch& batch = *batch_.mutable_sparse_vectors();
  batch.add_counts(sparse.indices_size());
  batch.mutable_indices()->MergeFrom(sparse.indices());
  batch.mutable_values()->MergeFrom(sparse.values());
}

void FeaturePacker::AddTokens(const v1::TokenSet& tokens) {
  for (const std::string& token : tokens.values()) CheckName("token", token);
  Weigh(tokens.ByteSizeLong());
  batch_.mutable_token_sets()->add_counts(tokens.values_size());
  batch_.mutable_token_sets()->mutable_values()->MergeFrom(tokens.values());
}

void FeaturePacker::AddId(std::string_view id) {
  CheckName("id", id);
  bytes_ += id.size();
  batch_.mutable_ids()->add_values(std::string(id));
}

void FeaturePacker::Weigh(size_t bytes) {
  if (bytes > kRowBytes) throw BadRow("the features take ", bytes, " bytes, over the limit of ", kRowBytes);
  bytes_ += bytes;
}

void FeaturePacker::Recycle(v1::Features batch) {
  batch_ = std::move(batch);
  if (!spec_.has_table()) {
    batch_.has_vectors() ? batch_.mutable_vectors()->Clear() : batch_.Clear();
    return;
  }
  SwapColumns(batch_);
  for (v1::ColumnValues& column : columns_) column.Clear();
}

void FeaturePacker::SwapColumns(v1::Features& batch) {
  auto& columns = *batch.mutable_rows()->mutable_columns();
  for (size_t i = 0; i < columns_.size(); ++i) {
    columns_[i].Swap(std::cmp_less(i, columns.size()) ? &columns[i] : columns.Add());
  }
}

v1::Features FeaturePacker::Take() {
  v1::Features batch = std::exchange(batch_, {});
  bytes_ = 0;
  if (spec_.has_vector()) batch.mutable_vectors()->set_dimensions(size());
  if (spec_.has_bits()) batch.mutable_bit_vectors()->set_length(size());
  for (size_t i = 0; i < columns_.size(); ++i) columns_[i].set_name(spec_.table().columns(i).name());
  if (spec_.has_table()) SwapColumns(batch);
  return batch;
}

}  // namespace knn::cli
