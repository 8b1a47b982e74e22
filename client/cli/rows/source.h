// Files of points or queries. Each format is one Source, and OpenSource tells them apart.
#pragma once

#include <memory>
#include <string>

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

class Source {
 public:
  virtual ~Source() = default;

  // The spec of a new collection for the file's points, before any settings.
  virtual v1::CollectionSpec InferSpec() const = 0;
  // A stored spec, with what the flags add to its file layout. Fails if they contradict it or the points do not suit
  // it.
  virtual v1::CollectionSpec AdaptSpec(const v1::CollectionSpec& stored) const = 0;
  // Starts a pass from the first row. The source must outlive the reader.
  virtual std::unique_ptr<RowReader> Open(const v1::CollectionSpec& spec, Reading reading) const = 0;
};

// Chooses the format by the file's first bytes. Fails on a flag that does not apply to that format. The file and the
// flags must outlive the source.
std::unique_ptr<Source> OpenSource(const InputFile& file, const FileFlags& flags);

std::unique_ptr<Source> CsvSource(const InputFile& file, const FileFlags& flags);
std::unique_ptr<Source> NpySource(const InputFile& file, const FileFlags& flags);
std::unique_ptr<Source> JsonLinesSource(const InputFile& file, const FileFlags& flags);

// The one query in "1,2,3" or "mass=3.5,island=Dream".
std::unique_ptr<RowReader> InlineQuery(const std::string& text, const v1::CollectionSpec& spec);

}  // namespace knn::cli
