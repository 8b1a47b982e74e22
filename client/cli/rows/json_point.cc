#include "client/cli/rows/json_point.h"

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>

#include "client/cli/spec/choices.h"
#include "client/cpp/utf8.h"

namespace knn::cli {
namespace {

void Expect(bool holds, std::string_view key, const Json& value, std::string_view what) {
  if (!holds)
    throw BadCell(key, value.is_string() ? "the text " + Quoted(value.get<std::string>()) : Quoted(value.dump()),
                  " is not ", what);
}

double Number(std::string_view key, const Json& value) {
  Expect(value.is_number(), key, value, "a number");
  return value.get<double>();
}

std::string Text(std::string_view key, const Json& value) {
  Expect(value.is_string(), key, value, "a string");
  return value.get<std::string>();
}

// An id, a label, a token or an index, which may be written as a number.
std::string Name(std::string_view key, const Json& value) {
  if (!value.is_number_float()) return value.is_number() ? value.dump() : Text(key, value);
  // An integer beyond 64 bits has lost its last digits by now.
  Expect(std::abs(value.get<double>()) < 0x1p53, key, value, "exact as a number; put it in quotes");
  return NumberLabel(value.get<double>());
}

// The API's own JSON wraps an array as {"values": [...]}, and leaves an empty one out.
std::span<const Json> Array(std::string_view key, const Json& value) {
  if (value.is_object() && value.empty()) return {};
  const Json& array = value.size() == 1 && value.contains("values") ? value["values"] : value;
  Expect(array.is_array(), key, value, "an array");
  return array.get_ref<const Json::array_t&>();
}

std::span<const Json> Array(std::string_view key, const Json& value, size_t size) {
  const std::span<const Json> array = Array(key, value);
  if (array.size() != size) throw BadCell(key, "it has ", Count(array.size(), "number"), ", not ", size);
  return array;
}

v1::Attribute ReadAttribute(std::string_view name, const Json& value) {
  v1::Attribute attribute;
  if (value.is_string()) {
    attribute.set_text(Text(name, value));
  } else if (value.is_boolean()) {
    attribute.set_boolean(value.get<bool>());
  } else if (value.is_number_integer()) {
    const bool fits = !value.is_number_unsigned() || std::in_range<int64_t>(value.get<uint64_t>());
    Expect(fits, name, value, "a 64-bit integer");
    attribute.set_integer(value.get<int64_t>());
  } else {
    Expect(value.is_number(), name, value, "a string, a number or a boolean");
    attribute.set_number(value.get<double>());
  }
  return attribute;
}

void PackRow(const Json& row, FeaturePacker& packer) {
  Expect(row.is_object(), "row", row, "an object");
  size_t known = 0;
  for (size_t i = 0; i < packer.size(); ++i) {
    const std::string& name = packer.names()[i];
    const auto value = row.find(name);
    known += value != row.end() ? 1 : 0;
    if (value == row.end() || value->is_null()) {
      packer.AddMissing(i);
    } else if (value->is_string()) {
      packer.AddText(i, value->get_ref<const std::string&>());
    } else {
      packer.AddNumber(i, Number(name, *value));
    }
  }
  for (auto cell = row.begin(); known < row.size() && cell != row.end(); ++cell) {
    if (std::ranges::count(packer.names(), cell.key()) == 0)
      throw BadCell(cell.key(), "the collection has no such column");
  }
}

void PackNumbers(std::string_view key, const Json& value, FeaturePacker& packer) {
  size_t i = 0;
  for (const Json& number : Array(key, value, packer.size())) {
    packer.AddNumber(i++, key == "bits" && number.is_boolean() ? number.get<bool>() : Number(key, number));
  }
}

// From {"indices": [3, 9], "values": [0.5, 1]} or {"3": 0.5, "9": 1}.
v1::SparseVector ReadSparse(const Json& value) {
  constexpr std::string_view kKey = "sparse";
  Expect(value.is_object(), kKey, value, R"(like {"indices":[3,9],"values":[0.5,1]})");
  v1::SparseVector sparse;
  if (value.size() == 2 && value.contains("indices") && value.contains("values")) {
    const std::span<const Json> indices = Array(kKey, value["indices"]);
    const std::span<const Json> values = Array(kKey, value["values"]);
    if (indices.size() != values.size()) {
      throw BadCell(kKey, "it has ", Count(indices.size(), "index", "indices"), " but ", Count(values.size(), "value"));
    }
    for (size_t i = 0; i < indices.size(); ++i) AddEntry(Name(kKey, indices[i]), Number(kKey, values[i]), &sparse);
    return sparse;
  }
  Expect(!value.contains("indices") && !value.contains("values"), kKey, value, "just indices and values");
  for (auto entry = value.begin(); entry != value.end(); ++entry) AddEntry(entry.key(), Number(kKey, *entry), &sparse);
  return sparse;
}

v1::TokenSet ReadTokens(const Json& value) {
  v1::TokenSet tokens;
  for (const Json& token : Array("tokens", value)) tokens.add_values(Name("tokens", token));
  return tokens;
}

bool IsTargetsKey(std::string_view key) { return key == "targets" || key == "target"; }

void ReadTargets(const std::string& key, const Json& value, size_t count, v1::Point* point) {
  if (!point->targets().empty()) throw BadRow("a point has either target or targets");
  const Json targets = value.is_array() ? value : Json::array({value});
  for (const Json& target : Array(key, targets, count)) point->add_targets(CheckMagnitude(key, Number(key, target)));
}

}  // namespace

std::string FeaturesKey(const v1::CollectionSpec& spec) { return spec.has_table() ? "row" : ChoiceName(spec); }

v1::CollectionSpec ShapeOf(const Json& point) {
  const std::vector<std::string> keys = {"vector", "row", "bits", "text", "sparse", "tokens"};
  if (std::ranges::count_if(keys, [&](const std::string& key) { return point.contains(key); }) != 1) {
    throw BadRow("a point needs exactly one of ", List(keys), "; other values go under attributes");
  }
  v1::CollectionSpec spec;
  if (point.contains("vector")) spec.mutable_vector()->set_dimensions(Array("vector", point["vector"]).size());
  if (point.contains("row")) spec.mutable_table();
  if (point.contains("bits")) {
    const Json& bits = point["bits"];
    spec.mutable_bits()->set_length(bits.is_array() ? bits.size() : Text("bits", bits).size());
  }
  if (point.contains("text")) spec.mutable_text()->set_length(client::CountCharacters(Text("text", point["text"])));
  if (point.contains("sparse")) spec.mutable_sparse();
  if (point.contains("tokens")) spec.mutable_tokens();
  return spec;
}

size_t TargetCount(const Json& point) {
  for (auto field = point.begin(); field != point.end(); ++field) {
    if (IsTargetsKey(field.key())) return field->size();
  }
  return 0;
}

void PackFeatures(const Json& value, const v1::CollectionSpec& spec, FeaturePacker& packer) {
  if (spec.has_vector()) PackNumbers("vector", value, packer);
  if (spec.has_table()) PackRow(value, packer);
  if (spec.has_bits()) value.is_array() ? PackNumbers("bits", value, packer) : packer.AddBits(Text("bits", value));
  if (spec.has_text()) packer.AddString(Text("text", value));
  if (spec.has_sparse()) packer.AddSparse(ReadSparse(value));
  if (spec.has_tokens()) packer.AddTokens(ReadTokens(value));
}

bool ReadField(const std::string& key, const Json& value, const v1::CollectionSpec& spec, v1::Point* point) {
  const bool given = !value.is_null();
  if (key == "id") {
    if (given) SetId(key, Name(key, value), point);
  } else if (key == "label") {
    if (given) SetLabel(key, value.is_boolean() ? value.dump() : Name(key, value), point);
  } else if (key == "weight") {
    if (given) SetWeight(key, Number(key, value), point);
  } else if (IsTargetsKey(key)) {
    if (!value.empty()) ReadTargets(key, value, std::max(1, spec.target_names_size()), point);
  } else if (key == "attributes") {
    Expect(value.is_object() || !given, key, value, "an object");
    for (auto entry = value.begin(); entry != value.end(); ++entry) {
      if (!entry->is_null()) (*point->mutable_attributes())[entry.key()] = ReadAttribute(entry.key(), *entry);
    }
  } else {
    return false;
  }
  return true;
}

}  // namespace knn::cli
