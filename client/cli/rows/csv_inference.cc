#include "client/cli/rows/csv_inference.h"

#include <algorithm>

#include "client/cli/rows/source.h"
#include "client/cli/spec/settings.h"

namespace knn::cli {

CsvInference::CsvInference(const CsvFile& file)
    : file_(file), names_(file.Names()), roles_(file.flags().columns, names_), untyped_(roles_.attributes) {
  const ColumnFlags& flags = file.flags().columns;
  v1::FileLayout& layout = *named_.mutable_file_layout();
  layout.mutable_missing_texts()->Add(flags.missing_texts.begin(), flags.missing_texts.end());
  roles_.ApplyTo(&named_);
  for (v1::Column& column : DeclaredColumns(flags)) {
    const size_t position = names_.Require(column.name());
    column.set_name(names_[position]);
    declared_[position] = std::move(column);
  }
  if (roles_.id.empty()) {
    if (const std::optional<size_t> id = names_.TakeIfFree("id")) layout.set_id_column(names_[*id]);
  }
  free_ = names_.Free();
  untyped_.insert(untyped_.end(), free_.begin(), free_.end());
  style_ = file.Style(roles_.WithNumberRoles(untyped_, names_));
}

bool CsvInference::DoubtsPoints() const {
  return file_.delimiter() == ';' && file_.flags().decimal.empty() && file_.flags().thousands.empty();
}

TableProfile CsvInference::Profile(size_t max_rows) const {
  TableProfile profile = Blank();
  CsvReader csv = file_.Open();
  profile.AddRows(csv, max_rows);
  return profile;
}

TableProfile CsvInference::Unsettled(const TableProfile& sample, NumberStyle style) const {
  std::vector<size_t> settled;
  for (const size_t i : free_) {
    const ColumnProfile& column = sample[i];
    const bool may_need_note = column.empty() || (DoubtsPoints() && style.is_plain() && !column.has_decimal_point());
    if (style == style_ && column.numeric() && !may_need_note) settled.push_back(i);
  }
  TableProfile profile = Blank();
  profile.Settle(settled, sample);
  return profile;
}

void CsvInference::AddInferred(size_t column, const TableProfile& profile, v1::CollectionSpec* spec) const {
  const std::string& name = names_[column];
  if (const std::optional<ColumnProfile::Cell> stray = profile[column].StrayWord()) {
    Fail(file_.Where(stray->line), ", column ", Quoted(name), ": ", NotANumber(stray->text),
         "; or give --nominal, --attribute or --ignore with ", ShellWord(name),
         stray->line == profile.first_line() ? "; " + SkipAdvice(stray->line) : "");
  }
  if (profile[column].IsRowNames(profile.rows())) return AddAttribute(name, v1::ATTRIBUTE_TYPE_TEXT, spec);
  v1::Column& feature = *spec->mutable_table()->add_columns();
  feature.set_name(name);
  feature.set_type(profile[column].numeric() ? v1::COLUMN_TYPE_NUMERIC : v1::COLUMN_TYPE_NOMINAL);
}

v1::CollectionSpec CsvInference::Spec(const TableProfile& profile, std::vector<std::string>& notes) const {
  if (!untyped_.empty() && profile.rows() == 0) Fail(file_.name(), " has no rows");
  v1::CollectionSpec spec = named_;
  for (const size_t i : roles_.attributes) AddAttribute(names_[i], profile[i].AttributeType(), &spec);
  for (size_t i = 0; i < names_.size(); ++i) {
    if (declared_.contains(i)) *spec.mutable_table()->add_columns() = declared_.at(i);
    if (!std::ranges::binary_search(free_, i)) continue;
    AddInferred(i, profile, &spec);
    if (!profile[i].empty()) continue;
    notes.push_back(Cat("note: column ", Quoted(names_[i]), " has no values, and is taken to be numeric"));
  }
  for (const size_t i : untyped_) {
    const std::optional<ColumnProfile::Cell> cell = profile[i].AmbiguousPoint();
    if (!cell || !DoubtsPoints()) continue;
    notes.push_back(Cat("note: ", file_.Where(cell->line), ", column ", Quoted(names_[i]), ": the point in ",
                        cell->text, " is read as a decimal point; if it groups thousands, give --thousands ."));
  }
  if (!spec.has_table()) Fail(file_.name(), " has no column left to be a feature");
  return spec;
}

}  // namespace knn::cli
