#include "client/cli/spec/where.h"

#include "absl/strings/str_split.h"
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

v1::Attribute ParseValue(std::string_view text, v1::AttributeType type, const std::string& flag) {
  text = Trim(text);
  if (text.empty()) Fail("--where ", Quoted(flag), " lacks a value");
  const bool any = type == v1::ATTRIBUTE_TYPE_UNSPECIFIED;
  const bool numeric = type == v1::ATTRIBUTE_TYPE_INTEGER || type == v1::ATTRIBUTE_TYPE_NUMBER;
  v1::Attribute value;
  // A stored float64 was rounded as it was read, so a value for one is rounded alike.
  if (const auto integer = ParseInteger(text); integer && (any || type == v1::ATTRIBUTE_TYPE_INTEGER)) {
    value.set_integer(*integer);
  } else if (const auto number = ParseNumber(text); number && (any || numeric)) {
    value.set_number(*number);
  } else if (const auto boolean = ParseBoolean(text); boolean && (any || type == v1::ATTRIBUTE_TYPE_BOOLEAN)) {
    value.set_boolean(*boolean);
  } else if (any || type == v1::ATTRIBUTE_TYPE_TEXT) {
    value.set_text(std::string(text));
  } else {
    Fail("--where ", Quoted(flag), ": ", Quoted(text), " is not ", numeric ? "a number" : "true or false");
  }
  return value;
}

v1::Filter ParseTest(const std::string& flag, const v1::CollectionSpec& spec) {
  const size_t symbol = flag.find_first_of("=!<>");
  const size_t at = symbol != std::string::npos ? symbol : flag.find(" in ");
  const std::string name(Trim(std::string_view(flag).substr(0, at)));
  const size_t length = symbol == std::string::npos ? 4 : flag[at + 1] == '=' ? 2 : 1;
  const std::string op = at == std::string::npos ? "" : flag.substr(at, length);
  const std::string rest = op.empty() ? "" : flag.substr(at + length);
  if (name.empty() || op.empty() || op == "!" || rest.find_first_of("=<>") == 0) {
    Fail("--where is ", Quoted(flag), ", but must be like COL<5, with one of = != < <= > >=, or like COL in A,B");
  }

  v1::Filter test;
  const v1::AttributeType type = SetSubject(name, spec, &test);
  if (op == " in ") {
    for (const absl::string_view item : absl::StrSplit(rest, ',')) {
      *test.mutable_one_of()->add_values() = ParseValue({item.data(), item.size()}, type, flag);
    }
    return test;
  }
  const v1::Attribute value = ParseValue(rest, type, flag);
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
