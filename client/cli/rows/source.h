// Files of points or queries. Each format is one Source, and OpenSource tells them apart.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "client/cli/files/input_file.h"
#include "client/cli/flags.h"
#include "client/cli/rows/row_reader.h"
#include "knn/v1/spec.pb.h"

namespace knn::cli {

// What a pass over a file reads besides the features.
enum class Reading {
  kPoints,
  kQueries,
  // The true answers, if the file has them.
  kQueriesAndLabels,
  kQueriesAndTargets,
};

// A spec from a file's first rows, which lets one pass both check the file and infer its spec.
class SpecGuess {
 public:
  virtual ~SpecGuess() = default;

  virtual v1::CollectionSpec spec() const = 0;
  // As Source::Open, for points and the guessed spec with any settings. The guess must outlive the reader.
  virtual std::unique_ptr<RowReader> Open(const v1::CollectionSpec& spec) = 0;
  // As Source::InferSpec, once that reader and its copies have read the whole file without a failure.
  virtual v1::CollectionSpec Infer() const = 0;
};

class Source {
 public:
  virtual ~Source() = default;

  // The spec of a new collection for the file's points, before any settings. `metric` is the one asked for, if any,
  // which can decide what kind of features a file holds.
  virtual v1::CollectionSpec InferSpec(const v1::Metric& metric) const = 0;
  // Null unless InferSpec reads the whole file. It prints nothing, and may fail where InferSpec would not.
  virtual std::unique_ptr<SpecGuess> GuessSpec() const { return nullptr; }
  // The frozen fit that goes with that spec, if the file has one.
  virtual std::optional<v1::Fit> FrozenFit() const { return std::nullopt; }
  // A stored spec, with what the flags add to its file layout. Fails if they contradict it or the points do not suit
  // it.
  virtual v1::CollectionSpec AdaptSpec(const v1::CollectionSpec& stored) const = 0;
  // Starts a pass from the first row. The source must outlive the reader.
  virtual std::unique_ptr<RowReader> Open(const v1::CollectionSpec& spec, Reading reading) const = 0;
};

// Chooses the format by --format, the file's name or its first bytes. Fails on a flag that does not apply to that
// format. The file and the flags must outlive the source.
std::unique_ptr<Source> OpenSource(const InputFile& file, const FileFlags& flags);

std::unique_ptr<Source> CsvSource(const InputFile& file, const FileFlags& flags);
// `vecs_type` is as for NpyArray.
std::unique_ptr<Source> NpySource(const InputFile& file, const FileFlags& flags, std::string_view vecs_type = "");
std::unique_ptr<Source> JsonLinesSource(const InputFile& file, const FileFlags& flags);
std::unique_ptr<Source> SvmlightSource(const InputFile& file, const FileFlags& flags);

// Whether the first line that is not a comment is like "1 3:0.5".
bool ResemblesSvmlight(const InputFile& file, const FileFlags& flags);

// Fails because a file in this format cannot hold the collection's kind of features.
[[noreturn]] void RefuseKind(std::string_view file, std::string_view format, const v1::CollectionSpec& spec);

void AddAttribute(const std::string& name, v1::AttributeType type, v1::CollectionSpec* spec);

// The one query in "1,2,3", "mass=3.5,island=Dream", "0110", "ACGT", "3:0.5,9:1" or "red,round", by the spec's kind.
std::unique_ptr<RowReader> InlineQuery(const std::string& text, const v1::CollectionSpec& spec);

// A query for each id of a stored point. The ids or their file must outlive the reader.
std::unique_ptr<RowReader> IdQueries(const std::vector<std::string>& ids);
std::unique_ptr<RowReader> IdQueries(const InputFile& file, const std::string& encoding);

}  // namespace knn::cli
