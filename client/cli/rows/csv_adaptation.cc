#include "client/cli/rows/csv_adaptation.h"

#include <algorithm>

#include "client/cli/rows/csv_roles.h"
#include "client/cli/rows/source.h"
#include "client/cli/rows/table_profile.h"
#include "client/cli/spec/settings.h"

namespace knn::cli {
namespace {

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

}  // namespace

v1::CollectionSpec AdaptCsvSpec(const CsvFile& file, const v1::CollectionSpec& stored) {
  const FileFlags& flags = file.flags();
  ColumnNames names = file.Names();
  const CsvRoles roles(flags.columns, names);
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
  std::vector<size_t> numeric = roles.WithNumberRoles(added, names);
  for (const std::string& name : FeatureNames(spec)) {
    if (const std::optional<size_t> column = names.Find(name)) numeric.push_back(*column);
  }
  TableProfile profile(names.size(), added, layout, file.Style(numeric));
  CsvReader csv = file.Open();
  profile.AddRows(csv);
  for (const size_t i : added) AddAttribute(names[i], profile[i].AttributeType(), &spec);
  return spec;
}

}  // namespace knn::cli
