#include <algorithm>
#include <deque>

#include "client/cli/rows/csv_adaptation.h"
#include "client/cli/rows/csv_inference.h"
#include "client/cli/rows/csv_rows.h"
#include "client/cli/rows/source.h"
#include "client/cli/spec/settings.h"

namespace knn::cli {
namespace {

// A guess goes by so many of the first cells, in at least so many rows.
constexpr size_t kCellsToGuessBy = 40'000;
constexpr size_t kRowsToGuessBy = 100;

v1::CollectionSpec SpecWithNotes(const CsvInference& inference, const TableProfile& profile) {
  std::vector<std::string> notes;
  v1::CollectionSpec spec = inference.Spec(profile, notes);
  std::ranges::for_each(notes, Note);
  return spec;
}

class CsvGuess final : public SpecGuess {
 public:
  explicit CsvGuess(const CsvFile& file)
      : file_(file),
        inference_(file),
        sample_(inference_.Profile(std::max(kRowsToGuessBy, kCellsToGuessBy / file.Names().size()))) {}

  v1::CollectionSpec spec() const override {
    std::vector<std::string> notes;
    return inference_.Spec(sample_, notes);
  }

  std::unique_ptr<RowReader> Open(const v1::CollectionSpec& spec) override {
    return OpenCsvRows(file_, spec, Reading::kPoints, [this](NumberStyle style) -> TableProfile& {
      return parts_.emplace_back(inference_.Unsettled(sample_, style));
    });
  }

  v1::CollectionSpec Infer() const override {
    file_.CheckHeaderIsNames();
    TableProfile whole = parts_[0];
    for (size_t i = 1; i < parts_.size(); ++i) whole.Merge(parts_[i]);
    return SpecWithNotes(inference_, whole);
  }

 private:
  const CsvFile& file_;
  CsvInference inference_;
  TableProfile sample_;
  // One for the reader, and one for each of its forks.
  std::deque<TableProfile> parts_;
};

class Csv final : public Source {
 public:
  Csv(const InputFile& file, const FileFlags& flags) : file_(file, flags) {}

  v1::CollectionSpec InferSpec(const v1::Metric& /*metric*/) const override {
    file_.CheckHeaderIsNames();
    const CsvInference inference(file_);
    return SpecWithNotes(inference, inference.Profile(SIZE_MAX));
  }

  std::unique_ptr<SpecGuess> GuessSpec() const override { return std::make_unique<CsvGuess>(file_); }

  v1::CollectionSpec AdaptSpec(const v1::CollectionSpec& stored) const override { return AdaptCsvSpec(file_, stored); }

  std::unique_ptr<RowReader> Open(const v1::CollectionSpec& spec, Reading reading) const override {
    if (!HasCells(spec)) RefuseKind(file_.name(), "CSV", spec);
    return OpenCsvRows(file_, spec, reading);
  }

 private:
  CsvFile file_;
};

}  // namespace

std::unique_ptr<Source> CsvSource(const InputFile& file, const FileFlags& flags) {
  return std::make_unique<Csv>(file, flags);
}

}  // namespace knn::cli
