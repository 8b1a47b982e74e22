// Reads a point from each line, after the line with the spec that an export starts with.
#include <google/protobuf/util/json_util.h>

#include <algorithm>
#include <map>

#include "client/cli/rows/json_point.h"
#include "client/cli/rows/source.h"
#include "client/cli/spec/settings.h"
#include "client/cli/text/progress_bar.h"
#include "knn/v1/limits.h"

namespace knn::cli {
namespace {

constexpr size_t kLinesToGuessBy = 100;

void CheckLength(const v1::CollectionSpec& spec, const std::string& where) {
  if (spec.has_sparse() || spec.has_tokens()) return;
  const size_t length = spec.has_text() ? spec.text().length() : FeatureCount(spec);
  if (length == 0 || length > limits::kDimensions) {
    Fail(where, " has ", length, " features, not 1 to ", limits::kDimensions);
  }
  const size_t weights = spec.vector().weights_size();
  if (weights != 0 && weights != length) Fail(where, " has ", Count(weights, "weight"), " for ", length, " features");
}

// A part of the line that an export starts with.
template <typename Message>
std::optional<Message> Exported(const InputFile& file, const FileFlags& flags, const char* key) {
  JsonLineReader lines(file, flags.encoding);
  const std::optional<Json> first = lines.Next();
  if (!first || !first->contains("spec") || !first->contains(key)) return std::nullopt;
  Message message;
  const std::string where = Cat(LineOf(file, lines.line()), ": the ", key);
  const auto status = google::protobuf::util::JsonStringToMessage(first->at(key).dump(), &message);
  if (!status.ok()) Fail(where, " is not valid: ", std::string(status.message()));
  if constexpr (std::is_same_v<Message, v1::CollectionSpec>) CheckLength(message, where);
  return message;
}

// A table's columns in the order in which its rows first name them, each of the type of its first value.
class ColumnFinder {
 public:
  void Add(const Json& row, const std::vector<std::string>& keys, std::vector<std::string>& notes) {
    for (const std::string& name : keys) {
      const auto value = row.find(name);
      if (value == row.end()) continue;
      const auto [position, added] = positions_.try_emplace(name, table_.columns_size());
      if (added) table_.add_columns()->set_name(name);
      v1::Column& column = *table_.mutable_columns(position->second);
      if (value->is_null() || column.type() != v1::COLUMN_TYPE_UNSPECIFIED) continue;
      column.set_type(value->is_string() ? v1::COLUMN_TYPE_NOMINAL : v1::COLUMN_TYPE_NUMERIC);
      if (!value->is_string() || !ParseNumber(value->get<std::string>())) continue;
      notes.push_back(Cat("note: column ", Quoted(name), " is nominal, since ", value->dump(), " is in quotes"));
    }
  }

  const v1::TableSchema& table() const { return table_; }

 private:
  v1::TableSchema table_;
  std::map<std::string, int> positions_;
};

// The first point gives the kind, and the first with targets their number. The reader holds the others to that.
v1::CollectionSpec SpecOfPoints(const InputFile& file, const FileFlags& flags, size_t max_lines,
                                std::vector<std::string>& notes) {
  JsonLineReader lines(file, flags.encoding);
  std::optional<Json> point = lines.Next();
  if (!point) Fail(file.name(), " is empty");
  const std::string first_line = LineOf(file, lines.line());
  v1::CollectionSpec spec;
  try {
    spec = ShapeOf(*point);
  } catch (const BadRow& bad) {
    Fail(bad.At(first_line));
  }
  ColumnFinder columns;
  size_t targets = 0;
  for (ProgressBar bar("reading"); point && (spec.has_table() || targets == 0); point = lines.Next()) {
    if (spec.has_table() && point->contains("row")) columns.Add(point->at("row"), lines.inner_keys(), notes);
    if (targets == 0) targets = TargetCount(*point);
    if (lines.line() >= max_lines) break;
    bar.Update(lines.progress());
  }
  if (spec.has_table()) *spec.mutable_table() = columns.table();
  NumberTargets(targets, &spec);
  CheckLength(spec, spec.has_table() ? file.name() : first_line);
  return spec;
}

// A field of a point, or else one of its columns or attributes.
std::string TextOf(const Json& point, const std::string& key) {
  const auto part = [&](const char* name) { return point.contains(name) ? &point.at(name) : &point; };
  for (const Json* holder : {&point, part("row"), part("attributes")}) {
    if (!holder->contains(key)) continue;
    const Json& value = holder->at(key);
    return value.is_string() ? value.get<std::string>() : value.is_null() ? "" : value.dump();
  }
  throw BadRow("there is no ", Quoted(key), " to keep; a missing value is null");
}

class JsonRows final : public RowReader {
 public:
  JsonRows(const InputFile& file, const FileFlags& flags, const v1::CollectionSpec& spec, Reading reading,
           bool exported)
      : RowReader(spec),
        lines_(file, flags.encoding),
        spec_(spec),
        features_key_(FeaturesKey(spec)),
        reading_(reading),
        kept_(flags.kept) {
    if (exported) lines_.Next();
  }

  std::string Where(size_t place) const override { return lines_.Where(place); }
  double progress() const override { return lines_.progress(); }
  Copy Fork() const override { return CopyOf(*this, &JsonRows::lines_); }

 private:
  bool ReadRow(v1::Point* point) override {
    const std::optional<Json> object = lines_.Next();
    if (!object) return false;
    const auto features = object->find(features_key_);
    if (features == object->end()) Fail(Where(place()), " has no ", Quoted(features_key_), ", as the collection needs");
    PackFeatures(*features, spec_, packer());
    for (const std::string& key : kept_) Keep(TextOf(*object, key));
    for (auto field = object->begin(); point != nullptr && field != object->end(); ++field) {
      if (field == features || ReadField(field.key(), *field, spec_, point) || reading_ != Reading::kPoints) continue;
      throw BadCell(field.key(), "a point has only id, ", features_key_, ", label, targets, weight and attributes");
    }
    return true;
  }

  bool has_points() const override { return reading_ != Reading::kQueries; }
  size_t place() const override { return lines_.line(); }

  JsonLineReader lines_;
  v1::CollectionSpec spec_;
  std::string features_key_;
  Reading reading_;
  std::vector<std::string> kept_;
};

// A later line that would change the spec, by another column or more targets, does not fit it.
class JsonGuess final : public SpecGuess {
 public:
  JsonGuess(const InputFile& file, const FileFlags& flags)
      : file_(file), flags_(flags), spec_(SpecOfPoints(file, flags, kLinesToGuessBy, notes_)) {}

  v1::CollectionSpec spec() const override { return spec_; }

  std::unique_ptr<RowReader> Open(const v1::CollectionSpec& spec) override {
    return std::make_unique<JsonRows>(file_, flags_, spec, Reading::kPoints, /*exported=*/false);
  }

  v1::CollectionSpec Infer() const override {
    std::ranges::for_each(notes_, Note);
    return spec_;
  }

 private:
  const InputFile& file_;
  const FileFlags& flags_;
  std::vector<std::string> notes_;
  v1::CollectionSpec spec_;
};

class JsonLines final : public Source {
 public:
  JsonLines(const InputFile& file, const FileFlags& flags)
      : file_(file), flags_(flags), exported_(Exported<v1::CollectionSpec>(file, flags, "spec")) {}

  v1::CollectionSpec InferSpec(const v1::Metric& metric) const override {
    std::vector<std::string> notes;
    v1::CollectionSpec spec = exported_ ? *exported_ : SpecOfPoints(file_, flags_, SIZE_MAX, notes);
    std::ranges::for_each(notes, Note);
    // As in knn alter, scaling goes back to its default on the way to or from a metric that has none.
    const auto is_unscaled = [](const v1::Metric& one) {
      return one.has_hamming() || one.has_jaccard() || one.has_haversine();
    };
    if (metric.kind_case() != v1::Metric::KIND_NOT_SET && (is_unscaled(metric) || is_unscaled(spec.metric())))
      spec.clear_scaling();
    return spec;
  }

  std::unique_ptr<SpecGuess> GuessSpec() const override {
    if (exported_) return nullptr;
    auto guess = std::make_unique<JsonGuess>(file_, flags_);
    const auto lacks_type = [](const v1::Column& column) { return column.type() == v1::COLUMN_TYPE_UNSPECIFIED; };
    return std::ranges::any_of(guess->spec().table().columns(), lacks_type) ? nullptr : std::move(guess);
  }

  std::optional<v1::Fit> FrozenFit() const override { return Exported<v1::Fit>(file_, flags_, "fit"); }

  // Each point is checked against the stored features as it is read, but its targets carry no names.
  v1::CollectionSpec AdaptSpec(const v1::CollectionSpec& stored) const override {
    if (!exported_) return stored;
    const std::vector<std::string> targets = TargetNames(*exported_);
    if (!targets.empty() && !TargetNames(stored).empty() && targets != TargetNames(stored)) {
      Fail(file_.name(), " has the targets ", List(targets), ", but the collection has ", List(TargetNames(stored)));
    }
    if (exported_->features_case() == stored.features_case() &&
        DescribeSettings(*exported_) != DescribeSettings(stored)) {
      Note(Cat("note: the collection keeps its own settings, which differ from those in ", file_.name()));
    }
    return stored;
  }

  std::unique_ptr<RowReader> Open(const v1::CollectionSpec& spec, Reading reading) const override {
    return std::make_unique<JsonRows>(file_, flags_, spec, reading, exported_.has_value());
  }

 private:
  const InputFile& file_;
  const FileFlags& flags_;
  std::optional<v1::CollectionSpec> exported_;
};

}  // namespace

std::unique_ptr<Source> JsonLinesSource(const InputFile& file, const FileFlags& flags) {
  return std::make_unique<JsonLines>(file, flags);
}

}  // namespace knn::cli
