#include "client/cli/spec/where.h"

#include <algorithm>

#include "client/cli/spec/flag_values.h"
#include "client/cli/text/message.h"
#include "client/cli/text/names.h"
#include "client/cli/text/numbers.h"

namespace knn::cli {
namespace {

// Sets the test's subject, and returns the type of its values if the spec knows it.
v1::AttributeType SetSubject(const std::string& name, const v1::CollectionSpec& spec, v1::Filter* test) {
  const auto& columns = spec.table().columns();
  const auto& attributes = spec.file_layout().attribute_columns();
  std::vector<std::string> names;
  for (const v1::Column& column : columns) names.push_back(column.name());
  for (const v1::AttributeColumn& attribute : attributes) names.push_back(attribute.name());
  names.push_back(spec.file_layout().label_column());

  const std::optional<size_t> found = ColumnNames("--where: the collection", names).Find(name);
  if (found ? *found + 1 == names.size() : name == "label") {
    test->set_label(true);
    return v1::ATTRIBUTE_TYPE_TEXT;
  }
  if (!found) {
    std::vector<std::string> others(spec.target_names().begin(), spec.target_names().end());
    const v1::FileLayout& layout = spec.file_layout();
    others.insert(others.end(), layout.ignored_columns().begin(), layout.ignored_columns().end());
    others.insert(others.end(), {layout.id_column(), layout.weight_column()});
    if (ColumnNames("--where: the collection", others).Find(name)) {
      Fail("--where cannot test ", Quoted(name), ", only a feature, an attribute or the label");
    }
    Note(Cat("note: ", Quoted(name), " is not a column of the collection, so it is taken for an attribute"));
    test->set_attribute(name);
    return v1::ATTRIBUTE_TYPE_UNSPECIFIED;
  }
  if (*found >= static_cast<size_t>(columns.size())) {
    test->set_attribute(names[*found]);
    return attributes[*found - columns.size()].type();
  }
  test->set_column(names[*found]);
  return columns[*found].type() == v1::COLUMN_TYPE_NUMERIC ? v1::ATTRIBUTE_TYPE_NUMBER : v1::ATTRIBUTE_TYPE_TEXT;
}

// Takes the first value off `rest`, leaving what follows it from the comma on. Under != a slip that was read as text
// would pass every point, so a value that could be one must be in quotes.
v1::Attribute TakeValue(std::string_view& rest, v1::AttributeType type, const std::string& flag) {
  rest = Trim(rest);
  const bool quoted = rest.starts_with('"') || rest.starts_with('\'');
  const size_t end = quoted ? rest.find(rest.front(), 1) : std::min(rest.find(','), rest.size());
  if (end == std::string_view::npos) Fail("--where ", Quoted(flag), " has a quote that is not closed");
  const std::string_view text = quoted ? rest.substr(1, end - 1) : Trim(rest.substr(0, end));
  rest = Trim(rest.substr(quoted ? end + 1 : end));
  if (!quoted && text.empty()) Fail("--where ", Quoted(flag), " lacks a value");
  if ((!quoted && text.find_first_of("=<>|&\"") != std::string_view::npos) ||
      !(rest.empty() || rest.starts_with(','))) {
    Fail("--where ", Quoted(flag), " must be one test; repeat --where for more, or put the value in quotes");
  }
  if (quoted && type == v1::ATTRIBUTE_TYPE_UNSPECIFIED) type = v1::ATTRIBUTE_TYPE_TEXT;
  return ParseAttribute(Cat("--where ", Quoted(flag)), text, type);
}

v1::Filter ParseTest(const std::string& flag, const v1::CollectionSpec& spec) {
  const size_t symbol = flag.find_first_of("=!<>");
  const size_t at = std::min(symbol, flag.find(" in "));
  const std::string name(Trim(std::string_view(flag).substr(0, at)));
  const std::string op = at == std::string::npos ? "" : flag.substr(at, at != symbol ? 4 : flag[at + 1] == '=' ? 2 : 1);
  std::string_view rest = op.empty() ? "" : std::string_view(flag).substr(at + op.size());
  if (name.empty() || op.empty() || op == "!") {
    Fail("--where is ", Quoted(flag), ", but must be like COL<5, with one of = != < <= > >=, or like COL in A,B");
  }

  v1::Filter test;
  const v1::AttributeType type = SetSubject(name, spec, &test);
  if (op == " in ") {
    for (;; rest.remove_prefix(1)) {
      *test.mutable_one_of()->add_values() = TakeValue(rest, type, flag);
      if (rest.empty()) return test;
    }
  }
  const v1::Attribute value = TakeValue(rest, type, flag);
  if (!rest.empty()) Fail("--where ", Quoted(flag), " has a comma; use COL in A,B, or put the value in quotes");
  if (op == "!=") {
    // Below or above. A negation would also pass the points that have no such value.
    v1::Filter either;
    *(*either.mutable_any_of()->add_filters() = test).mutable_range()->mutable_lt() = value;
    *(*either.mutable_any_of()->add_filters() = test).mutable_range()->mutable_gt() = value;
    return either;
  }
  if (op[0] == '=') *test.mutable_equals() = value;
  if (op == "<") *test.mutable_range()->mutable_lt() = value;
  if (op == "<=") *test.mutable_range()->mutable_lte() = value;
  if (op == ">") *test.mutable_range()->mutable_gt() = value;
  if (op == ">=") *test.mutable_range()->mutable_gte() = value;
  return test;
}

}  // namespace

v1::Filter ParseWhere(const std::vector<std::string>& flags, const v1::CollectionSpec& spec) {
  v1::Filter all;
  for (const std::string& flag : flags) *all.mutable_all_of()->add_filters() = ParseTest(flag, spec);
  return all;
}

}  // namespace knn::cli
