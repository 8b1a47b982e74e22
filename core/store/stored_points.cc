#include "core/store/stored_points.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "core/data/point_messages.h"
#include "core/data/status.h"
#include "core/data/utf8.h"
#include "knn/v1/limits.h"

namespace knn {

namespace {

void EncodeFeatures(const Schema& schema, const Rows& rows, size_t row, store::v1::StoredPoint& stored) {
  if (schema.is_sparse()) {
    const SparseRows& sparse = rows.sparse;
    for (size_t entry = sparse.begin(row); entry < sparse.end(row); ++entry) {
      if (sparse.indices.empty()) {
        stored.add_tokens()->assign(sparse.tokens[entry]);
      } else {
        stored.add_indices(sparse.indices[entry]);
        stored.add_vector(sparse.values[entry]);
      }
    }
  } else if (!rows.strings.empty()) {
    (schema.spec().has_bits() ? stored.mutable_bits() : stored.mutable_text())->assign(rows.strings[row]);
  } else if (schema.is_table()) {
    stored.mutable_numbers()->Add(rows.numbers_of(row).begin(), rows.numbers_of(row).end());
  } else {
    stored.mutable_vector()->Add(rows.vector(row).begin(), rows.vector(row).end());
  }
  for (const CodedColumn& column : rows.categories) {
    if (!column.has(row)) stored.add_missing_categories(stored.categories_size());
    stored.add_categories()->assign(column[row]);
  }
}

bool IsShort(std::string_view text) { return text.size() <= limits::kTextBytes; }
bool IsName(std::string_view text) { return !text.empty() && IsShort(text); }
bool IsInRange(double number) { return std::abs(number) <= limits::kMagnitude; }

template <typename Values>
bool Ascends(const Values& values) {
  return std::adjacent_find(values.begin(), values.end(), std::greater_equal()) == values.end();
}

bool IsSoundCell(const Schema& schema, size_t feature, double number) {
  if (std::isnan(number)) return true;
  const int levels = schema.column(feature).levels_size();
  return levels == 0 ? IsInRange(number) : number >= 0 && number < levels && number == std::floor(number);
}

// The record has the schema's shape.
bool HasSoundFeatures(const Schema& schema, const store::v1::StoredPoint& stored) {
  const auto& values = stored.vector();
  // Counting has no early exit, so it vectorizes.
  if (std::ranges::count_if(values, [](float value) { return !std::isfinite(value); }) > 0) return false;
  for (int slot = 0; slot < stored.numbers_size(); ++slot) {
    if (!IsSoundCell(schema, schema.number_features()[slot], stored.numbers(slot))) return false;
  }
  if (!stored.indices().empty()) {
    const uint32_t dimensions = schema.spec().sparse().dimensions();
    return Ascends(stored.indices()) && (dimensions == 0 || *stored.indices().rbegin() < dimensions) &&
           std::ranges::count(values, 0.0F) == 0;
  }
  for (size_t bit = schema.length(); bit < 8 * stored.bits().size(); ++bit) {
    if ((stored.bits().back() & MaskOfBit(bit)) != 0) return false;
  }
  return Ascends(stored.tokens()) && std::all_of(stored.tokens().begin(), stored.tokens().end(), IsName) &&
         Ascends(stored.missing_categories()) &&
         std::all_of(stored.categories().begin(), stored.categories().end(), IsShort);
}

bool HasSoundExtras(const store::v1::StoredPoint& stored) {
  if (!IsShort(stored.label()) || !std::ranges::all_of(stored.targets(), IsInRange)) return false;
  if (stored.weight() < 0 || !IsInRange(stored.weight())) return false;
  if (stored.attributes().empty()) return true;
  store::v1::Attributes attributes;
  return stored.attributes().size() <= limits::kAttributeBytes && attributes.ParseFromString(stored.attributes()) &&
         CheckAttributes(attributes.values()).ok();
}

}  // namespace

const store::v1::StoredPoint& PointEncoder::Of(const Schema& schema, const Points& points, size_t row) {
  stored_.Clear();
  EncodeFeatures(schema, points.rows, row, stored_);
  if (points.labels.has(row)) stored_.mutable_label()->assign(points.labels[row]);
  for (const double target : points.targets_of(row)) stored_.add_targets(target);
  if (points.weight(row) != 1) stored_.set_weight(points.weight(row));
  if (!points.attributes.empty()) stored_.mutable_attributes()->assign(points.attributes[row]);
  return stored_;
}

TextColumn EncodePoints(const Schema& schema, const Points& points) {
  TextColumn encoded;
  PointEncoder encoder;
  encoded.reserve(points.bytes());
  for (size_t row = 0; row < points.size(); ++row) {
    const store::v1::StoredPoint& stored = encoder.Of(schema, points, row);
    stored.SerializeWithCachedSizesToArray(reinterpret_cast<uint8_t*>(encoded.Append(stored.ByteSizeLong())));
  }
  return encoded;
}

PointDecoder::PointDecoder(const Schema& schema, Points* points)
    : schema_(schema), points_(*points), labels_(&points->labels.dictionary) {
  categories_.reserve(points_.rows.categories.size());
  for (CodedColumn& column : points_.rows.categories) categories_.emplace_back(&column.dictionary);
}

absl::Status PointDecoder::Append(std::string_view id, std::string_view encoded) {
  if (!stored_.ParseFromArray(encoded.data(), encoded.size()) || !FitsSchema() || !IsName(id) || !IsUtf8(id) ||
      !HasSoundFeatures(schema_, stored_) || !HasSoundExtras(stored_)) {
    return Error(absl::StatusCode::kDataLoss, "the stored point {} is damaged", Quote(id));
  }
  Rows& rows = points_.rows;
  Buffer<float>& values = schema_.is_sparse() ? rows.sparse.values : rows.vectors;
  values.insert(values.end(), stored_.vector().begin(), stored_.vector().end());
  rows.sparse.indices.insert(rows.sparse.indices.end(), stored_.indices().begin(), stored_.indices().end());
  for (const std::string& token : stored_.tokens()) rows.sparse.tokens.push_back(token);
  if (schema_.is_sparse()) rows.sparse.EndRow();
  if (schema_.length() > 0) rows.strings.push_back(schema_.spec().has_bits() ? stored_.bits() : stored_.text());
  rows.numbers.insert(rows.numbers.end(), stored_.numbers().begin(), stored_.numbers().end());
  for (size_t slot = 0; slot < categories_.size(); ++slot) {
    const bool missing = std::ranges::binary_search(stored_.missing_categories(), slot);
    rows.categories[slot].codes.push_back(missing ? CodedColumn::kMissing
                                                  : categories_[slot](stored_.categories(slot)));
  }
  ++rows.size;
  points_.ids.push_back(id);
  points_.labels.codes.push_back(stored_.label().empty() ? CodedColumn::kMissing : labels_(stored_.label()));
  points_.AppendExtras(std::span(stored_.targets().data(), stored_.targets_size()),
                       stored_.has_weight() ? stored_.weight() : 1, stored_.attributes());
  return absl::OkStatus();
}

bool PointDecoder::FitsSchema() const {
  const size_t width = points_.rows.width;
  const v1::CollectionSpec& spec = schema_.spec();
  return std::cmp_equal(stored_.vector_size(), spec.vector().dimensions() + stored_.indices_size()) &&
         (spec.has_sparse() || stored_.indices().empty()) && (spec.has_tokens() || stored_.tokens().empty()) &&
         stored_.bits().size() == PackedBytes(spec.bits().length()) &&
         CountCharacters(stored_.text()) == spec.text().length() &&
         std::cmp_equal(stored_.numbers_size(), schema_.is_table() ? width : 0) &&
         std::cmp_equal(stored_.categories_size(), categories_.size()) &&
         (stored_.targets().empty() || std::cmp_equal(stored_.targets_size(), points_.target_count));
}

}  // namespace knn
