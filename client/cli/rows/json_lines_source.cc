// Reads what text/json.h writes: a line with the spec, then a line for each point.
#include <google/protobuf/util/json_util.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "client/cli/files/line_reader.h"
#include "client/cli/rows/source.h"
#include "client/cli/spec/settings.h"
#include "knn/v1/limits.h"

namespace knn::cli {
namespace {

using Json = nlohmann::json;

// The next object, or nothing at the end.
std::optional<Json> NextObject(const InputFile& file, LineReader& lines) {
  // Deeper than any line of an export. The library prints and copies values by recursion.
  constexpr int kDeepest = 16;
  const auto limit_depth = [&](int depth, Json::parse_event_t /*event*/, Json& /*value*/) {
    if (depth > kDeepest) Fail(LineOf(file, lines.line()), " is nested too deeply");
    return true;
  };
  while (const std::optional<std::string_view> line = lines.Next()) {
    if (Trim(*line).empty()) continue;
    Json object = Json::parse(*line, limit_depth, /*allow_exceptions=*/false);
    if (!object.is_object()) Fail(LineOf(file, lines.line()), " is not a whole JSON object: ", Quoted(Trim(*line)));
    return object;
  }
  return std::nullopt;
}

v1::CollectionSpec ReadSpec(const InputFile& file, LineReader& lines) {
  const std::optional<Json> first = NextObject(file, lines);
  if (!first || !first->contains("spec")) {
    Fail(file.name(), " does not start with {\"spec\": ...}, as the JSON Lines that knn export writes do");
  }
  v1::CollectionSpec spec;
  const auto status = google::protobuf::util::JsonStringToMessage(first->at("spec").dump(), &spec);
  if (!status.ok()) Fail(LineOf(file, lines.line()), ": the spec is not valid: ", std::string(status.message()));
  if (FeatureCount(spec) == 0 || FeatureCount(spec) > limits::kDimensions) {
    Fail(LineOf(file, lines.line()), ": the spec has ", FeatureCount(spec), " features, not 1 to ",
         limits::kDimensions);
  }
  return spec;
}

void Expect(bool holds, std::string_view key, const Json& value, std::string_view what) {
  if (!holds) throw BadCell(key, Quoted(value.dump()), " is not ", what);
}

double Number(std::string_view key, const Json& value) {
  Expect(value.is_number(), key, value, "a number");
  return value.get<double>();
}

std::string Text(std::string_view key, const Json& value) {
  Expect(value.is_string(), key, value, "a string");
  return value.get<std::string>();
}

std::vector<double> Numbers(std::string_view key, const Json& value, size_t size) {
  Expect(value.is_array() && value.size() == size, key, value, "an array of " + Count(size, "number"));
  std::vector<double> numbers(size);
  for (size_t i = 0; i < size; ++i) numbers[i] = Number(key, value[i]);
  return numbers;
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

class JsonRows final : public RowReader {
 public:
  JsonRows(const InputFile& file, const FileFlags& flags, const v1::CollectionSpec& spec)
      : RowReader(spec),
        file_(file),
        lines_(file, flags.encoding),
        features_key_(spec.has_vector() ? "vector" : "row"),
        target_count_(std::max(1, spec.target_names_size())) {
    ReadSpec(file, lines_);
  }

  std::string Where(size_t place) const override { return LineOf(file_, place); }
  double progress() const override { return lines_.progress(); }

 private:
  bool ReadRow(v1::Point* point) override {
    const std::optional<Json> object = NextObject(file_, lines_);
    if (!object) return false;
    if (!object->contains(features_key_)) {
      Fail(Where(place()), " has no ", Quoted(features_key_), ", as the collection needs");
    }
    for (auto field = object->begin(); field != object->end(); ++field) ReadField(field.key(), *field, point);
    return true;
  }

  void ReadField(const std::string& key, const Json& value, v1::Point* point) {
    if (key == features_key_ && key == "row") {
      Expect(value.is_object(), key, value, "an object");
      PackRow(value);
    } else if (key == features_key_) {
      size_t i = 0;
      for (const double number : Numbers(key, value, packer().size())) packer().AddNumber(i++, number);
    } else if (key == "id") {
      SetId(key, Text(key, value), point);
    } else if (key == "label") {
      SetLabel(key, Text(key, value), point);
    } else if (key == "weight") {
      SetWeight(key, Number(key, value), point);
    } else if (key == "targets") {
      for (const double target : Numbers(key, value, target_count_)) point->add_targets(CheckMagnitude(key, target));
    } else if (key == "attributes") {
      Expect(value.is_object(), key, value, "an object");
      for (auto entry = value.begin(); entry != value.end(); ++entry) {
        (*point->mutable_attributes())[entry.key()] = ReadAttribute(entry.key(), *entry);
      }
    } else {
      throw BadCell(key, "a point has only id, ", features_key_, ", label, targets, weight and attributes");
    }
  }

  void PackRow(Json row) {
    for (size_t i = 0; i < packer().size(); ++i) {
      const std::string& name = packer().name(i);
      const Json& value = row[name];
      if (value.is_null()) {
        packer().AddMissing(i);
      } else if (value.is_string()) {
        packer().AddText(i, Text(name, value));
      } else {
        packer().AddNumber(i, Number(name, value));
      }
      row.erase(name);
    }
    if (!row.empty()) throw BadCell(row.begin().key(), "the collection has no such column");
  }

  bool has_points() const override { return true; }
  size_t place() const override { return lines_.line(); }

  const InputFile& file_;
  LineReader lines_;
  std::string features_key_;
  size_t target_count_;
};

class JsonLines final : public Source {
 public:
  JsonLines(const InputFile& file, const FileFlags& flags) : file_(file), flags_(flags) {}

  v1::CollectionSpec InferSpec() const override {
    LineReader lines(file_, flags_.encoding);
    return ReadSpec(file_, lines);
  }

  // Each point is checked against the stored features as it is read, but its targets carry no names.
  v1::CollectionSpec AdaptSpec(const v1::CollectionSpec& stored) const override {
    const v1::CollectionSpec exported = InferSpec();
    if (!TargetNames(exported).empty() && !TargetNames(stored).empty() &&
        TargetNames(exported) != TargetNames(stored)) {
      Fail(file_.name(), " has the targets ", List(TargetNames(exported)), ", but the collection has ",
           List(TargetNames(stored)));
    }
    if (DescribeSettings(exported) != DescribeSettings(stored)) {
      Note(Cat("note: the collection keeps its own settings, which differ from those in ", file_.name()));
    }
    return stored;
  }

  std::unique_ptr<RowReader> Open(const v1::CollectionSpec& spec, Reading /*reading*/) const override {
    return std::make_unique<JsonRows>(file_, flags_, spec);
  }

 private:
  const InputFile& file_;
  const FileFlags& flags_;
};

}  // namespace

std::unique_ptr<Source> JsonLinesSource(const InputFile& file, const FileFlags& flags) {
  return std::make_unique<JsonLines>(file, flags);
}

}  // namespace knn::cli
