#include "client/cli/rows/csv_roles.h"

#include <algorithm>

#include "client/cli/spec/settings.h"

namespace knn::cli {

CsvRoles::CsvRoles(const ColumnFlags& flags, ColumnNames& names) {
  const auto take = [&](const std::string& name) { return name.empty() ? name : names[names.Require(name)]; };
  id = take(flags.id);
  label = take(flags.label);
  weight = take(flags.point_weight);
  for (const std::string& name : flags.targets) targets.push_back(take(name));
  for (const std::string& name : flags.ignored) ignored.push_back(take(name));
  for (const std::string& name : flags.attributes) attributes.push_back(names.Require(name));
}

void CsvRoles::ApplyTo(v1::CollectionSpec* spec) const {
  v1::FileLayout& layout = *spec->mutable_file_layout();
  if (!id.empty()) layout.set_id_column(id);
  if (!label.empty()) layout.set_label_column(label);
  if (!weight.empty()) layout.set_weight_column(weight);
  if (TargetNames(*spec).empty()) spec->mutable_target_names()->Assign(targets.begin(), targets.end());
  for (const std::string& name : ignored) {
    if (std::ranges::count(layout.ignored_columns(), name) == 0) layout.add_ignored_columns(name);
  }
}

std::vector<size_t> CsvRoles::WithNumberRoles(std::vector<size_t> columns, const ColumnNames& names) const {
  for (size_t i = 0; i < names.size(); ++i) {
    if (!names[i].empty() && (names[i] == weight || std::ranges::count(targets, names[i]) > 0)) columns.push_back(i);
  }
  return columns;
}

}  // namespace knn::cli
