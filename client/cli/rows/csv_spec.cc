#include "client/cli/rows/csv_spec.h"

#include <algorithm>
#include <map>

#include "client/cli/rows/cells.h"
#include "client/cli/rows/column_profile.h"
#include "client/cli/rows/csv_numbers.h"
#include "client/cli/spec/settings.h"
#include "client/cli/text/progress_bar.h"

namespace knn::cli {
namespace {

constexpr size_t kRowsPerUpdate = 256;
constexpr size_t kRowsToGuessBy = 2'000;

struct Profiles {
  size_t rows = 0;
  size_t first_line = 0;
  // Only those that were asked for are filled in.
  std::vector<ColumnProfile> columns;
};

// Only the first `looked_into` of the columns get an AttributeType and an AmbiguousPoint.
Profiles Profile(CsvReader& csv, const std::vector<size_t>& columns, const v1::FileLayout& layout, NumberStyle style,
                 size_t looked_into, size_t max_rows = SIZE_MAX) {
  Profiles profiles{0, 0, std::vector<ColumnProfile>(csv.header().size())};
  const MissingTexts missing(layout);
  ProgressBar bar("reading");
  std::string scratch;
  if (!style.is_plain() || missing.has_number()) looked_into = columns.size();
  for (; !columns.empty() && profiles.rows < max_rows && csv.Next(); ++profiles.rows) {
    if (profiles.rows == 0) profiles.first_line = csv.line();
    for (size_t i = 0; i < columns.size(); ++i) {
      const std::string_view cell = csv[columns[i]];
      ColumnProfile& profile = profiles.columns[columns[i]];
      if (i >= looked_into && !std::isnan(ShortDecimal(cell))) {
        profile.AddNumber();
      } else if (!missing(cell)) {
        profile.Add(cell, style.Plain(cell, scratch), csv.line());
      }
    }
    if (profiles.rows % kRowsPerUpdate == 0) bar.Update(csv.progress());
  }
  return profiles;
}

void AddAttribute(const std::string& name, v1::AttributeType type, v1::FileLayout* layout) {
  v1::AttributeColumn& column = *layout->add_attribute_columns();
  column.set_name(name);
  column.set_type(type);
}

// The columns that the flags name, apart from features, under the file's spelling of their names.
struct Roles {
  std::string id;
  std::string label;
  std::string weight;
  std::vector<std::string> targets;
  std::vector<std::string> ignored;
  std::vector<size_t> attributes;

  Roles(const ColumnFlags& flags, ColumnNames& names) {
    const auto take = [&](const std::string& name) { return name.empty() ? name : names[names.Require(name)]; };
    id = take(flags.id);
    label = take(flags.label);
    weight = take(flags.point_weight);
    for (const std::string& name : flags.targets) targets.push_back(take(name));
    for (const std::string& name : flags.ignored) ignored.push_back(take(name));
    for (const std::string& name : flags.attributes) attributes.push_back(names.Require(name));
  }

  // Sets all but the attributes, whose types need the whole file.
  void ApplyTo(v1::CollectionSpec* spec) const {
    v1::FileLayout& layout = *spec->mutable_file_layout();
    if (!id.empty()) layout.set_id_column(id);
    if (!label.empty()) layout.set_label_column(label);
    if (!weight.empty()) layout.set_weight_column(weight);
    if (TargetNames(*spec).empty()) spec->mutable_target_names()->Assign(targets.begin(), targets.end());
    for (const std::string& name : ignored) {
      if (std::ranges::count(layout.ignored_columns(), name) == 0) layout.add_ignored_columns(name);
    }
  }
};

std::vector<size_t> WithNumberRoles(std::vector<size_t> columns, const Roles& roles, const ColumnNames& names) {
  for (size_t i = 0; i < names.size(); ++i) {
    if (!names[i].empty() && (names[i] == roles.weight || std::ranges::count(roles.targets, names[i]) > 0))
      columns.push_back(i);
  }
  return columns;
}

// Compares the flags with the roles that a collection has given to its columns.
class StoredRoles {
 public:
  explicit StoredRoles(const v1::CollectionSpec& spec) : rows_(DescribeColumns(spec)), names_("the collection", {}) {
    rows_.erase(rows_.begin());
    std::vector<std::string> names(rows_.size());
    std::ranges::transform(rows_, names.begin(), [](const auto& row) { return row[0]; });
    names_ = ColumnNames("the collection", std::move(names));
  }

  // Whether the collection knows the column. Fails if it does, but not in this role and, if one is given, this type.
  bool Agrees(std::string_view flag, const std::string& name, std::string_view role, std::string_view type = "") const {
    const std::optional<size_t> found = names_.Find(name);
    if (!found) return false;
    const std::vector<std::string>& row = rows_[*found];
    if (row[2].starts_with(role) && (type.empty() || row[1] == type)) return true;
    Fail(flag, " ", ShellWord(name), type.empty() ? "" : Cat(", which is ", type, ","),
         " contradicts the collection, where that column's role is ", row[2], row[1].empty() ? "" : " and its type ",
         row[1]);
  }

  // For the id, the label and the weight, of which there is one each.
  void CheckOnly(std::string_view flag, const std::string& name, std::string_view role, const std::string& kept) const {
    if (name.empty() || Agrees(flag, name, role) || kept.empty()) return;
    Fail(flag, " ", ShellWord(name), " contradicts the collection, whose ", role, " is the column ", Quoted(kept));
  }

 private:
  std::vector<std::vector<std::string>> rows_;
  ColumnNames names_;
};

void CheckTargets(const std::vector<std::string>& given, const v1::CollectionSpec& stored, const StoredRoles& roles) {
  const std::vector<std::string> kept = TargetNames(stored);
  for (const std::string& name : given) {
    if (roles.Agrees("--target", name, "target") || (kept.empty() && given.size() == 1)) continue;
    Fail("--target ", ShellWord(name), " contradicts the collection, which has ",
         kept.empty() ? "one target" : "the targets " + List(kept));
  }
}

// Adds a column that no flag names, as a feature or an attribute.
void AddInferred(const InputFile& file, const std::string& name, const ColumnProfile& profile, const Profiles& all,
                 v1::CollectionSpec* spec, std::vector<std::string>* notes) {
  if (const std::optional<ColumnProfile::Cell> stray = profile.StrayWord()) {
    Fail(LineOf(file, stray->line), ", column ", Quoted(name), ": ", NotANumber(stray->text),
         "; or give --nominal, --attribute or --ignore with ", ShellWord(name),
         stray->line == all.first_line ? "; " + SkipAdvice(stray->line) : "");
  }
  if (profile.IsRowNames(all.rows)) {
    AddAttribute(name, v1::ATTRIBUTE_TYPE_TEXT, spec->mutable_file_layout());
    return;
  }
  if (profile.empty())
    notes->push_back(Cat("note: column ", Quoted(name), " has no values, and is taken to be numeric"));
  v1::Column& column = *spec->mutable_table()->add_columns();
  column.set_name(name);
  column.set_type(profile.numeric() ? v1::COLUMN_TYPE_NUMERIC : v1::COLUMN_TYPE_NOMINAL);
}

v1::CollectionSpec SpecOfRows(const InputFile& file, const CsvLayout& shape, const FileFlags& flags, size_t max_rows,
                              std::vector<std::string>* notes) {
  CsvReader csv(file, shape);
  ColumnNames names = HeaderNames(file, csv);

  v1::CollectionSpec spec;
  v1::FileLayout& layout = *spec.mutable_file_layout();
  layout.mutable_missing_texts()->Add(flags.columns.missing_texts.begin(), flags.columns.missing_texts.end());
  const Roles roles(flags.columns, names);
  roles.ApplyTo(&spec);
  std::map<size_t, v1::Column> declared;
  for (v1::Column& column : DeclaredColumns(flags.columns)) {
    const size_t position = names.Require(column.name());
    column.set_name(names[position]);
    declared[position] = std::move(column);
  }
  if (roles.id.empty()) {
    if (const std::optional<size_t> id = names.TakeIfFree("id")) layout.set_id_column(names[*id]);
  }

  const std::vector<size_t> free = names.Free();
  std::vector<size_t> untyped = roles.attributes;
  untyped.insert(untyped.end(), free.begin(), free.end());
  const NumberStyle style = FindNumberStyle(file, shape, flags, WithNumberRoles(untyped, roles, names));
  const Profiles profiles =
      Profile(csv, untyped, layout, style, shape.delimiter == ';' ? untyped.size() : roles.attributes.size(), max_rows);
  if (!untyped.empty() && profiles.rows == 0) Fail(file.name(), " has no rows");
  for (const size_t i : roles.attributes) AddAttribute(names[i], profiles.columns[i].AttributeType(), &layout);
  for (size_t i = 0; i < names.size(); ++i) {
    if (declared.contains(i)) *spec.mutable_table()->add_columns() = declared[i];
    if (std::ranges::binary_search(free, i)) AddInferred(file, names[i], profiles.columns[i], profiles, &spec, notes);
  }
  // Semicolons come from the countries where a point groups thousands.
  for (const size_t i : untyped) {
    const std::optional<ColumnProfile::Cell> cell = profiles.columns[i].AmbiguousPoint();
    if (!cell || shape.delimiter != ';' || !flags.decimal.empty() || !flags.thousands.empty()) continue;
    notes->push_back(Cat("note: ", LineOf(file, cell->line), ", column ", Quoted(names[i]), ": the point in ",
                         cell->text, " is read as a decimal point; if it groups thousands, give --thousands ."));
  }
  if (!spec.has_table()) Fail(file.name(), " has no column left to be a feature");
  return spec;
}

}  // namespace

ColumnNames HeaderNames(const InputFile& file, const CsvReader& csv) {
  std::vector<std::string> names = csv.header();
  // This is what pandas calls an unnamed first column that it has read and written again.
  if (names[0] == "Unnamed: 0") names[0].clear();
  return {file.name(), std::move(names)};
}

void CheckHeaderIsNames(const InputFile& file, const CsvReader& csv, const FileFlags& flags) {
  size_t numbers = 0;
  std::string scratch;
  bool counts_from_zero = true;
  for (const std::string& name : csv.header()) {
    const bool is_number = ParseNumber(name) || ParseNumber(NumberStyle{.decimal = ','}.Plain(name, scratch));
    if (is_number && name != Cat(numbers++)) counts_from_zero = false;
  }
  if (flags.header || !flags.names.empty() || numbers == 0) return;
  if (2 * numbers <= csv.header().size()) {
    return Note(Cat("note: ", LineOf(file, csv.line()),
                    " has a number among its column names; if it is data, give --no-header"));
  }
  if (!counts_from_zero) {
    Fail(LineOf(file, csv.line()), " looks like data, not column names; give --no-header, or --header if it is one");
  }
  Note(Cat("note: ", LineOf(file, csv.line()), " counts from 0, and is taken to be the column names"));
}

v1::CollectionSpec InferCsvSpec(const InputFile& file, const CsvLayout& shape, const FileFlags& flags) {
  CheckHeaderIsNames(file, CsvReader(file, shape), flags);
  std::vector<std::string> notes;
  v1::CollectionSpec spec = SpecOfRows(file, shape, flags, SIZE_MAX, &notes);
  for (const std::string& note : notes) Note(note);
  return spec;
}

v1::CollectionSpec GuessCsvSpec(const InputFile& file, const CsvLayout& shape, const FileFlags& flags) {
  std::vector<std::string> notes;
  return SpecOfRows(file, shape, flags, kRowsToGuessBy, &notes);
}

v1::CollectionSpec AdaptCsvSpec(const InputFile& file, const CsvLayout& shape, const FileFlags& flags,
                                const v1::CollectionSpec& stored) {
  CsvReader csv(file, shape);
  ColumnNames names = HeaderNames(file, csv);
  const Roles roles(flags.columns, names);
  v1::CollectionSpec spec = stored;
  v1::FileLayout& layout = *spec.mutable_file_layout();
  layout.mutable_missing_texts()->Add(flags.columns.missing_texts.begin(), flags.columns.missing_texts.end());

  // Any file may give up its ids, as when each file numbers its rows from 1.
  const auto is_id = [&](const std::string& name) { return Fold(name) == Fold(layout.id_column()); };
  if (std::ranges::any_of(flags.columns.attributes, is_id) || std::ranges::any_of(roles.ignored, is_id)) {
    layout.clear_id_column();
  }

  const StoredRoles kept(spec);
  kept.CheckOnly("--id", roles.id, "id", layout.id_column());
  kept.CheckOnly("--label", roles.label, "label", layout.label_column());
  kept.CheckOnly("--point-weight", roles.weight, "point weight", layout.weight_column());
  CheckTargets(roles.targets, stored, kept);
  for (const std::string& name : roles.ignored) kept.Agrees("--ignore", name, "ignored");
  for (const v1::Column& column : DeclaredColumns(flags.columns)) {
    const std::string flag = column.levels().empty() ? "--" + DescribeType(column) : "--ordinal";
    if (kept.Agrees(flag, column.name(), "feature", DescribeType(column))) continue;
    Fail(flag, " ", ShellWord(column.name()), " contradicts the collection, which has no such feature");
  }
  roles.ApplyTo(&spec);

  std::vector<size_t> added = roles.attributes;
  std::erase_if(added, [&](size_t i) { return kept.Agrees("--attribute", names[i], "attribute"); });
  if (added.empty()) return spec;
  std::vector<size_t> numeric = WithNumberRoles(added, roles, names);
  for (const std::string& name : FeatureNames(spec)) {
    if (const std::optional<size_t> column = names.Find(name)) numeric.push_back(*column);
  }
  const Profiles profiles = Profile(csv, added, layout, FindNumberStyle(file, shape, flags, numeric), added.size());
  for (const size_t i : added) AddAttribute(names[i], profiles.columns[i].AttributeType(), &layout);
  return spec;
}

}  // namespace knn::cli
