#include "client/cli/rows/cells.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "client/cli/text/number_style.h"
#include "client/cpp/utf8.h"
#include "knn/v1/limits.h"

namespace knn::cli {
namespace {

template <typename Value>
Value Expect(const std::optional<Value>& value, std::string_view column, std::string_view cell, std::string_view what) {
  if (!value) throw BadCell(column, Quoted(cell), " is not ", what);
  return *value;
}

// The flags under which a cell would be a number, if there are any.
std::string FlagsThatRead(std::string_view cell) {
  std::string scratch;
  const auto reads = [&](NumberStyle style) { return ParseNumber(style.Plain(cell, scratch)).has_value(); };
  if (reads({.decimal = ','})) return CouldBeThousands(cell, ',') ? "--decimal , or --thousands ," : "--decimal ,";
  for (const char& mark : std::string_view(",.' ")) {
    std::string flag = "--thousands " + ShellWord({&mark, 1});
    if (mark != '.' && reads({'.', mark})) return flag;
    if (mark != ',' && reads({',', mark})) return flag + " --decimal ,";
  }
  return "";
}

}  // namespace

std::string NotANumber(std::string_view cell) {
  if (ParseNumber(cell)) {
    return Cat(
        Quoted(cell), " has a point, but the file's decimal mark is a comma; ",
        CouldBeThousands(cell, '.') ? "if the point groups thousands, give --thousands ." : "--decimal names the mark");
  }
  if (!ResemblesNumber(cell)) {
    return Cat(Quoted(cell), " is not a number; if it means a missing value, give --na ",
               ShellWord(cell.substr(0, 64)));
  }
  const std::string flags = FlagsThatRead(cell);
  return Cat(Quoted(cell),
             " is not a number; write it like -1234.5, with a decimal point and no grouping, currency or unit",
             flags.empty() ? "" : ", or for CSV give ", flags);
}

std::string NumberLabel(double number) {
  const bool whole = number == std::trunc(number) && std::abs(number) < 0x1p63;
  return whole ? Cat(static_cast<int64_t>(number)) : Cat(number);
}

void AddEntry(std::string_view index, double value, v1::SparseVector* sparse) {
  const int64_t position = ParseInteger(index).value_or(-1);
  if (!std::in_range<uint32_t>(position)) {
    throw BadRow("the index ", Quoted(index), " is not a whole number from 0 to ",
                 std::numeric_limits<uint32_t>::max());
  }
  const auto rounded = static_cast<float>(value);
  if (!std::isfinite(rounded)) throw BadRow("index ", position, " has ", value, ", which is not a finite float32");
  sparse->add_indices(position);
  sparse->add_values(rounded);
}

void AddEntry(std::string_view entry, v1::SparseVector* sparse) {
  const size_t colon = entry.find(':');
  const std::optional<double> value =
      colon == std::string_view::npos ? std::nullopt : ParseNumber(entry.substr(colon + 1));
  if (!value) throw BadRow(Quoted(entry), " is not an index and a number, such as 3:0.5");
  AddEntry(entry.substr(0, colon), *value, sparse);
}

double ReadNumber(std::string_view column, std::string_view cell) {
  if (const std::optional<double> number = ParseNumber(cell)) return *number;
  throw BadCell(column, NotANumber(cell));
}

double CheckMagnitude(std::string_view column, double number) {
  if (std::abs(number) <= limits::kMagnitude) return number;
  throw BadCell(column, number, " is not a number within ", limits::kMagnitude, " of zero");
}

std::string_view CheckText(std::string_view column, std::string_view text) {
  if (text.size() > limits::kTextBytes) {
    throw BadCell(column, Quoted(text), " has ", text.size(), " bytes, over the limit of ", limits::kTextBytes);
  }
  if (!client::IsUtf8(text)) throw BadCell(column, Quoted(text), " is not UTF-8");
  return text;
}

void SetId(std::string_view column, std::string_view id, v1::Point* point) {
  if (id.empty()) throw BadCell(column, "the id is empty");
  point->mutable_id()->append(CheckText(column, id));
}

void SetLabel(std::string_view column, std::string_view label, v1::Point* point) {
  if (!label.empty()) point->mutable_label()->append(CheckText(column, label));
}

void SetWeight(std::string_view column, double weight, v1::Point* point) {
  if (weight < 0) throw BadCell(column, "the weight ", weight, " is negative");
  point->set_weight(CheckMagnitude(column, weight));
}

void SetTargets(const std::vector<std::string>& columns, const std::vector<std::string_view>& cells,
                const MissingTexts& missing, v1::Point* point) {
  if (std::ranges::all_of(cells, std::cref(missing))) return;
  for (size_t i = 0; i < cells.size(); ++i) {
    if (missing(cells[i])) throw BadCell(columns[i], "this target is missing, but a row has all its targets or none");
    point->add_targets(CheckMagnitude(columns[i], ReadNumber(columns[i], cells[i])));
  }
}

void SetAttribute(const v1::AttributeColumn& column, std::string_view cell, const MissingTexts& missing,
                  v1::Point* point) {
  const bool text = column.type() == v1::ATTRIBUTE_TYPE_TEXT || column.type() == v1::ATTRIBUTE_TYPE_UNSPECIFIED;
  if (text ? cell.empty() : missing(cell)) return;
  v1::Attribute& attribute = (*point->mutable_attributes())[column.name()];
  if (column.type() == v1::ATTRIBUTE_TYPE_INTEGER) {
    attribute.set_integer(Expect(ParseInteger(cell), column.name(), cell, "a 64-bit integer"));
  } else if (column.type() == v1::ATTRIBUTE_TYPE_NUMBER) {
    attribute.set_number(ReadNumber(column.name(), cell));
  } else if (column.type() == v1::ATTRIBUTE_TYPE_BOOLEAN) {
    attribute.set_boolean(Expect(ParseBoolean(cell), column.name(), cell, "true or false"));
  } else {
    attribute.set_text(std::string(cell));
  }
}

}  // namespace knn::cli
