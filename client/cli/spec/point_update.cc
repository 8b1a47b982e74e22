#include "client/cli/spec/point_update.h"

#include <utility>

#include "client/cli/spec/flag_values.h"
#include "client/cli/text/message.h"
#include "client/cli/text/names.h"

namespace knn::cli {
namespace {

double Number(std::string_view flag, std::string_view text) {
  return ParseAttribute(flag, text, v1::ATTRIBUTE_TYPE_NUMBER).number();
}

// The attribute as the collection spells and types it, or else one of this name with no type.
v1::AttributeColumn FindAttribute(const std::string& flag, const std::string& name, const v1::CollectionSpec& spec) {
  const auto& known = spec.file_layout().attribute_columns();
  std::vector<std::string> names;
  for (const v1::AttributeColumn& column : known) names.push_back(column.name());
  for (const v1::Column& column : spec.table().columns()) names.push_back(column.name());
  const std::optional<size_t> found = ColumnNames(flag + ": the collection", names).Find(name);
  if (found && std::cmp_less(*found, known.size())) return known[*found];
  if (found) Fail(flag, ": ", Quoted(name), " is a feature; to change it, import the point again");
  v1::AttributeColumn column;
  column.set_name(name);
  return column;
}

void SetAttribute(std::string_view text, const v1::CollectionSpec& spec, v1::PointUpdate* update) {
  const size_t equals = text.find('=');
  if (equals == 0 || equals == std::string_view::npos)
    Fail("--attribute is ", Quoted(text), ", but must be NAME=VALUE");
  const v1::AttributeColumn column = FindAttribute("--attribute", std::string(text.substr(0, equals)), spec);
  std::string_view value = text.substr(equals + 1);
  v1::AttributeType type = column.type();
  if (value.size() >= 2 && value.starts_with('"') && value.ends_with('"')) {
    value = value.substr(1, value.size() - 2);
    if (type == v1::ATTRIBUTE_TYPE_UNSPECIFIED) type = v1::ATTRIBUTE_TYPE_TEXT;
  }
  (*update->mutable_attributes())[column.name()] = ParseAttribute("--attribute " + Quoted(text), value, type);
}

}  // namespace

v1::PointUpdate ParseUpdate(const UpdateFlags& flags, const v1::CollectionSpec& spec) {
  v1::PointUpdate update;
  if (!flags.label.empty()) update.set_label(flags.label);
  update.set_remove_label(flags.remove_label);
  for (const std::string& target : flags.targets) update.add_targets(Number("--target", target));
  update.set_remove_targets(flags.remove_targets);
  if (!flags.weight.empty()) update.set_weight(Number("--point-weight", flags.weight));
  for (const std::string& attribute : flags.attributes) SetAttribute(attribute, spec, &update);
  for (const std::string& name : flags.removed_attributes) {
    update.add_remove_attributes(FindAttribute("--remove-attribute", name, spec).name());
  }
  if (update.ByteSizeLong() == 0) Fail("give something to change; see knn update --help");
  return update;
}

}  // namespace knn::cli
