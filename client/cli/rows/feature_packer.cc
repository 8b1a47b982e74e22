#include "client/cli/rows/feature_packer.h"

#include <cmath>

#include "client/cli/spec/settings.h"

namespace knn::cli {

FeaturePacker::FeaturePacker(const v1::CollectionSpec& spec)
    : spec_(spec), names_(FeatureNames(spec)), missing_(spec.file_layout()), columns_(spec.table().columns_size()) {
  for (const v1::Column& column : spec.table().columns()) {
    levels_.emplace_back(column.levels().begin(), column.levels().end());
  }
}

bool FeaturePacker::IsNumeric(size_t feature) const {
  return spec_.has_vector() ||
         (levels_[feature].empty() && spec_.table().columns(feature).type() != v1::COLUMN_TYPE_NOMINAL);
}

void FeaturePacker::AddNumber(size_t feature, double number) {
  if (spec_.has_vector()) {
    const auto rounded = static_cast<float>(number);
    if (!std::isfinite(rounded)) throw BadCell(names_[feature], number, " is not a finite float32");
    vectors_.add_values(rounded);
    return;
  }
  if (!IsNumeric(feature)) throw BadCell(names_[feature], "it holds text, not numbers such as ", number);
  columns_[feature].add_numbers(CheckMagnitude(names_[feature], number));
}

void FeaturePacker::AddText(size_t feature, std::string_view text) {
  if (IsNumeric(feature)) throw BadCell(names_[feature], "it holds numbers, not text such as ", Quoted(text));
  if (!levels_[feature].empty() && !levels_[feature].contains(text)) {
    const auto& levels = spec_.table().columns(feature).levels();
    throw BadCell(names_[feature], Quoted(text), " is not one of the levels ", List({levels.begin(), levels.end()}));
  }
  columns_[feature].add_texts(CheckText(names_[feature], text));
}

void FeaturePacker::AddMissing(size_t feature) {
  if (spec_.has_vector()) throw BadCell(names_[feature], "the value is missing, which only a table allows");
  v1::ColumnValues& column = columns_[feature];
  column.add_missing(column.numbers_size() + column.texts_size());
  if (IsNumeric(feature)) {
    column.add_numbers(0);
  } else {
    column.add_texts();
  }
}

void FeaturePacker::AddCell(size_t feature, std::string_view cell) {
  // A level such as "NA" was asked for by name, so it is not missing.
  if (missing_(cell) && (spec_.has_vector() || !levels_[feature].contains(cell))) {
    AddMissing(feature);
  } else if (IsNumeric(feature)) {
    AddNumber(feature, ReadNumber(names_[feature], cell));
  } else {
    AddText(feature, cell);
  }
}

v1::Features FeaturePacker::Take() {
  v1::Features batch;
  if (spec_.has_vector()) {
    vectors_.set_dimensions(size());
    batch.mutable_vectors()->Swap(&vectors_);
  }
  for (size_t i = 0; i < columns_.size(); ++i) {
    columns_[i].set_name(spec_.table().columns(i).name());
    batch.mutable_rows()->add_columns()->Swap(&columns_[i]);
  }
  return batch;
}

}  // namespace knn::cli
