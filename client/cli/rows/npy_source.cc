#include <algorithm>
#include <cmath>

#include "client/cli/files/npy_array.h"
#include "client/cli/files/value_list.h"
#include "client/cli/rows/source.h"
#include "client/cli/spec/settings.h"
#include "knn/v1/limits.h"

namespace knn::cli {
namespace {

// Rounding to float32 is harmless if it moves no value by this share of its column's range.
constexpr double kHarmlessShare = 1e-6;

// Describes the first column that rounding would harm, if any. Values that are not finite are left to the reader.
std::optional<std::string> HarmOfRounding(NpyArray array) {
  if (array.fits_float()) return std::nullopt;
  struct Extent {
    double low = HUGE_VAL;
    double high = -HUGE_VAL;
    double error = 0;
  };
  std::vector<Extent> columns(array.columns());
  for (size_t row = 0; row < array.rows(); ++row) {
    auto column = columns.begin();
    for (const double value : array.Numbers(row)) {
      Extent& extent = *column++;
      if (!std::isfinite(value)) continue;
      extent = {std::min(extent.low, value), std::max(extent.high, value),
                std::max(extent.error, std::abs(value - static_cast<float>(value)))};
    }
  }
  for (size_t i = 0; i < columns.size(); ++i) {
    const auto [low, high, error] = columns[i];
    if (error == 0 || error < kHarmlessShare * (high - low)) continue;
    return Cat("float32 would move column ", DimensionName(i), ", which runs from ", low, " to ", high, ", by up to ",
               static_cast<float>(error));
  }
  return std::nullopt;
}

// The array as rows of a collection's features. One of a single dimension is one row, unless rows have one feature.
NpyArray OpenArray(const InputFile& file, std::string_view vecs_type, const v1::CollectionSpec& spec) {
  NpyArray array(file, vecs_type);
  const size_t features = FeatureCount(spec);
  if (!HasCells(spec)) RefuseKind(file.name(), vecs_type.empty() ? "a .npy file" : "dense vectors", spec);
  if (array.one_dimensional() && features > 1) array.Transpose();
  if (array.columns() != features) {
    Fail(file.name(), " has ", Count(array.columns(), "value"), " in a row, but the collection has ", features);
  }
  return array;
}

// The files of ids, labels and targets.
struct Companions {
  std::optional<InputFile> ids;
  std::optional<InputFile> labels;
  std::optional<InputFile> targets;
};

class NpyRows final : public RowReader {
 public:
  NpyRows(const InputFile& file, NpyArray array, const Companions& companions, const FileFlags& flags,
          const v1::CollectionSpec& spec)
      : RowReader(spec),
        file_(file),
        flags_(flags),
        array_(std::move(array)),
        missing_(spec.file_layout()),
        target_names_(std::max(1, spec.target_names_size()), flags.targets) {
    const auto open = [&](const std::optional<InputFile>& companion, size_t width, std::optional<ValueList>& list) {
      if (companion) list.emplace(*companion, flags.encoding).Expect(array_.rows(), width);
    };
    open(companions.ids, 1, ids_);
    open(companions.labels, 1, labels_);
    open(companions.targets, target_names_.size(), targets_);
  }

  std::string Where(size_t place) const override { return Cat(file_.name(), ", row ", place); }
  double progress() const override { return static_cast<double>(next_) / std::max<size_t>(array_.rows(), 1); }

 private:
  bool ReadRow(v1::Point* point) override {
    if (next_ == array_.rows()) return false;
    packer().AddNumbers(array_.Numbers(next_++));
    if (ids_) SetId(flags_.ids, ids_->Next()[0], point);
    if (labels_) SetLabel(flags_.labels, labels_->Next()[0], point);
    if (targets_) SetTargets(target_names_, targets_->Next(), missing_, point);
    return true;
  }

  bool has_points() const override { return ids_ || labels_ || targets_; }
  size_t place() const override { return next_ - 1; }

  const InputFile& file_;
  const FileFlags& flags_;
  NpyArray array_;
  MissingTexts missing_;
  // Messages call each target by its file.
  std::vector<std::string> target_names_;
  std::optional<ValueList> ids_;
  std::optional<ValueList> labels_;
  std::optional<ValueList> targets_;
  size_t next_ = 0;
};

class Npy final : public Source {
 public:
  Npy(const InputFile& file, const FileFlags& flags, std::string_view vecs_type)
      : file_(file), flags_(flags), vecs_type_(vecs_type) {
    if (!flags.ids.empty()) companions_.ids.emplace(flags.ids);
    if (!flags.labels.empty()) companions_.labels.emplace(flags.labels);
    if (!flags.targets.empty()) companions_.targets.emplace(flags.targets);
  }

  v1::CollectionSpec InferSpec(const v1::Metric& metric) const override {
    const NpyArray array(file_, vecs_type_);
    if (array.one_dimensional()) {
      Fail(file_.name(), " has one dimension; reshape it to (1, -1) for one point, or (-1, 1) for one feature");
    }
    if (array.columns() > limits::kDimensions) {
      Fail(file_.name(), " has ", array.columns(), " dimensions, over the limit of ", limits::kDimensions);
    }
    v1::CollectionSpec spec;
    if (companions_.targets) NumberTargets(ValueList(*companions_.targets, flags_.encoding).width(), &spec);
    if (metric.has_hamming() || metric.has_jaccard()) {
      spec.mutable_bits()->set_length(array.columns());
      return spec;
    }

    const std::optional<std::string> harm = flags_.round ? std::nullopt : HarmOfRounding(array);
    if (!harm) {
      spec.mutable_vector()->set_dimensions(array.columns());
      return spec;
    }
    Note(Cat("note: kept as a table of float64, since ", *harm, "; --round stores vectors instead"));
    for (size_t i = 0; i < array.columns(); ++i) {
      v1::Column& column = *spec.mutable_table()->add_columns();
      column.set_name(DimensionName(i));
      column.set_type(v1::COLUMN_TYPE_NUMERIC);
    }
    // Distances must not depend on which way the array is stored.
    spec.set_scaling(v1::SCALING_NONE);
    return spec;
  }

  v1::CollectionSpec AdaptSpec(const v1::CollectionSpec& stored) const override {
    if (flags_.round || !stored.has_vector()) return stored;
    if (const std::optional<std::string> harm = HarmOfRounding(OpenArray(file_, vecs_type_, stored))) {
      Fail(file_.name(), " is more precise than the collection: ", *harm, "; give --round to accept that");
    }
    return stored;
  }

  std::unique_ptr<RowReader> Open(const v1::CollectionSpec& spec, Reading /*reading*/) const override {
    return std::make_unique<NpyRows>(file_, OpenArray(file_, vecs_type_, spec), companions_, flags_, spec);
  }

 private:
  const InputFile& file_;
  const FileFlags& flags_;
  std::string vecs_type_;
  Companions companions_;
};

}  // namespace

std::unique_ptr<Source> NpySource(const InputFile& file, const FileFlags& flags, std::string_view vecs_type) {
  return std::make_unique<Npy>(file, flags, vecs_type);
}

}  // namespace knn::cli
