#include "client/cli/rows/csv_rows.h"

#include <algorithm>
#include <set>
#include <utility>

#include "client/cli/spec/settings.h"

namespace knn::cli {
namespace {

// The names of a headless file's columns: the table's features, if that is how many the flags leave.
ColumnNames NamesByPosition(const CsvFile& file, const CsvReader& csv, const v1::CollectionSpec& spec) {
  std::vector<std::string> names = csv.header();
  const std::vector<std::string> features = FeatureNames(spec);
  const std::set<std::string> numbered(names.begin(), names.end());
  if (std::ranges::all_of(features, [&](const std::string& name) { return numbered.contains(name); })) {
    return {file.name(), std::move(names)};
  }
  if (names.size() != features.size() || !file.flags().columns.label.empty()) {
    Fail(csv.Here(), " has ", Count(names.size(), "cell"), ", and the collection has the features ", List(features),
         "; say which is which with --names");
  }
  return {file.name(), features};
}

class CsvRows final : public RowReader {
 public:
  CsvRows(const CsvFile& file, const v1::CollectionSpec& spec, Reading reading)
      : RowReader(spec),
        file_(file),
        csv_(file.Open()),
        names_(file.flags().no_header && file.flags().names.empty() && spec.has_table()
                   ? NamesByPosition(file, csv_, spec)
                   : file.Names()),
        missing_(spec.file_layout()) {
    const FileFlags& flags = file.flags();
    for (const std::string& name : flags.kept) kept_.push_back(ColumnNames(names_).Require(name));
    for (const v1::Column& column : spec.table().columns()) features_.push_back(names_.Require(column.name()));
    if (!spec.has_table()) file.CheckHeaderIsNames();
    if (!flags.columns.label.empty()) label_ = names_.Require(flags.columns.label);
    FindRoles(spec, reading, !flags.columns.targets.empty());
    if (!spec.has_table()) TakeDimensions(FeatureCount(spec));
    style_ = file.Style(NumberColumns());
    scratch_.resize(names_.size());
    if (reading == Reading::kPoints) {
      RefuseUnknownColumns();
      return;
    }
    id_ = weight_ = std::nullopt;
    attributes_.clear();
    if (reading != Reading::kQueriesAndLabels) label_.reset();
    if (reading != Reading::kQueriesAndTargets) targets_.clear();
  }

  std::string Where(size_t place) const override { return csv_.Where(place); }
  double progress() const override { return csv_.progress(); }

  Copy Fork() const override {
    Copy copy = CopyOf(*this, &CsvRows::csv_);
    static_cast<CsvRows&>(*copy.reader).StartProfile(new_profile_);
    return copy;
  }

  void StartProfile(ProfileMaker new_profile) {
    new_profile_ = std::move(new_profile);
    if (new_profile_) profile_ = &new_profile_(style_);
  }

 private:
  // Only features must be in every file.
  void FindRoles(const v1::CollectionSpec& spec, Reading reading, bool targets_required) {
    const v1::FileLayout& layout = spec.file_layout();
    if (!label_) label_ = names_.TakeIfFree(layout.label_column());
    weight_ = names_.TakeIfFree(layout.weight_column());
    target_names_ = TargetNames(spec);
    const auto present = [&](const std::string& name) { return names_.Find(name).has_value(); };
    const bool complete = std::ranges::all_of(target_names_, present);
    if (complete || targets_required || (reading == Reading::kPoints && std::ranges::any_of(target_names_, present))) {
      for (const std::string& name : target_names_) targets_.push_back(names_.Require(name));
    }
    for (const v1::AttributeColumn& attribute : layout.attribute_columns()) {
      if (const auto column = names_.TakeIfFree(attribute.name())) attributes_.emplace_back(*column, attribute);
    }
    for (const std::string& name : layout.ignored_columns()) names_.TakeIfFree(name);
    id_ = names_.TakeIfFree(layout.id_column().empty() ? "id" : layout.id_column());
  }

  static bool HoldsNumbers(const v1::AttributeColumn& column) {
    return column.type() == v1::ATTRIBUTE_TYPE_INTEGER || column.type() == v1::ATTRIBUTE_TYPE_NUMBER;
  }

  std::vector<size_t> NumberColumns() {
    std::vector<size_t> columns = targets_;
    for (size_t i = 0; i < features_.size(); ++i) {
      if (packer().IsNumeric(i)) columns.push_back(features_[i]);
    }
    if (weight_) columns.push_back(*weight_);
    for (const auto& [column, attribute] : attributes_) {
      if (HoldsNumbers(attribute)) columns.push_back(column);
    }
    return columns;
  }

  // A cell of the row. One that should be a number comes with a decimal point and no grouping.
  [[gnu::always_inline]] std::string_view Cell(size_t column, bool is_number = true) {
    const std::string_view cell = csv_[column];
    return style_.is_plain() || !is_number ? cell : Rewritten(column, cell);
  }

  std::string_view Rewritten(size_t column, std::string_view cell) {
    if (missing_(cell)) return cell;
    const std::string_view plain = style_.Plain(cell, scratch_[column]);
    if (!ParseNumber(plain)) throw BadCell(names_[column], NotANumber(cell));
    return plain;
  }

  // Dimensions have no names, so they are the columns that have no other role, in order. Being kept counts as one
  // if there are too many.
  void TakeDimensions(size_t dimensions) {
    features_ = names_.Free();
    if (features_.size() > dimensions) {
      std::erase_if(features_, [&](size_t column) { return std::ranges::count(kept_, column) > 0; });
    }
    std::vector<std::string> found;
    found.reserve(features_.size());
    for (const size_t column : features_) found.push_back(names_[names_.Require(names_[column])]);
    if (found.size() != dimensions) {
      Fail(file_.name(), " has ", Count(found.size(), "feature column"), " (", List(found),
           "), but the collection's vectors have ", Count(dimensions, "dimension"));
    }
    for (size_t i = 0; i < dimensions; ++i) packer().Rename(i, found[i]);
  }

  // Values that would be lost must be given up in so many words.
  void RefuseUnknownColumns() {
    for (const size_t column : names_.Free()) {
      const std::string word = ShellWord(names_[column]);
      Fail(file_.name(), " has a column ", Quoted(names_[column]), " that the collection lacks; give --ignore ", word,
           ", --attribute ", word, " or another role");
    }
    for (size_t column = 1; column < names_.size(); ++column) {
      if (names_[column].empty()) unnamed_.push_back(column);
    }
  }

  bool ReadRow(v1::Point* point) override {
    if (!csv_.NextRow()) return false;
    if (profile_ != nullptr) profile_->Add(csv_);
    for (const size_t column : unnamed_) {
      if (csv_[column].empty()) continue;
      Fail(Where(place()), ": column ", column + 1, " has the value ", Quoted(csv_[column]),
           " but no name in the header");
    }
    for (size_t i = 0; i < features_.size(); ++i) packer().AddCell(i, Cell(features_[i], packer().IsNumeric(i)));
    for (const size_t column : kept_) Keep(csv_[column]);
    if (point == nullptr) return true;

    if (id_) SetId(names_[*id_], csv_[*id_], point);
    if (label_) SetLabel(names_[*label_], csv_[*label_], point);
    if (weight_ && !missing_(Cell(*weight_))) {
      SetWeight(names_[*weight_], ReadNumber(names_[*weight_], Cell(*weight_)), point);
    }
    target_cells_.clear();
    for (const size_t column : targets_) target_cells_.push_back(Cell(column));
    if (!targets_.empty()) SetTargets(target_names_, target_cells_, missing_, point);
    for (const auto& [column, attribute] : attributes_) {
      SetAttribute(attribute, Cell(column, HoldsNumbers(attribute)), missing_, point);
    }
    return true;
  }

  bool has_points() const override { return id_ || label_ || weight_ || !targets_.empty() || !attributes_.empty(); }
  size_t place() const override { return csv_.first_line(); }

  const CsvFile& file_;
  CsvReader csv_;
  ColumnNames names_;
  MissingTexts missing_;
  NumberStyle style_;
  // For each column, its cell in the plain style.
  std::vector<std::string> scratch_;

  // The positions in the file of the columns that are read.
  std::vector<size_t> features_;
  std::vector<size_t> kept_;
  std::optional<size_t> id_;
  std::optional<size_t> label_;
  std::optional<size_t> weight_;
  std::vector<size_t> targets_;
  std::vector<std::pair<size_t, v1::AttributeColumn>> attributes_;
  // These must be empty, as they are when each line ends with a separator.
  std::vector<size_t> unnamed_;

  std::vector<std::string> target_names_;
  std::vector<std::string_view> target_cells_;

  ProfileMaker new_profile_;
  TableProfile* profile_ = nullptr;
};

}  // namespace

std::unique_ptr<RowReader> OpenCsvRows(const CsvFile& file, const v1::CollectionSpec& spec, Reading reading,
                                       ProfileMaker new_profile) {
  auto rows = std::make_unique<CsvRows>(file, spec, reading);
  rows->StartProfile(std::move(new_profile));
  return rows;
}

}  // namespace knn::cli
