#include "client/cli/rows/source.h"

#include <filesystem>

#include "client/cli/files/line_reader.h"
#include "client/cli/files/npy_array.h"
#include "client/cli/spec/settings.h"
#include "client/cli/text/message.h"
#include "client/cli/text/names.h"

namespace knn::cli {
namespace {

enum class Format { kCsv, kNpy, kJsonLines, kSvmlight };

bool NamesSvmlight(const std::string& word) { return word == "svm" || word == "svmlight" || word == "libsvm"; }

Format ParseFormat(const std::string& word) {
  const std::string name = Fold(word);
  if (name == "csv") return Format::kCsv;
  if (name == "jsonl") return Format::kJsonLines;
  if (!NamesSvmlight(name)) Fail("--format is ", Quoted(word), ", but must be one of csv, jsonl, svmlight");
  return Format::kSvmlight;
}

Format ChooseFormat(const InputFile& file, const FileFlags& flags) {
  if (NpyArray::Matches(file)) {
    if (!flags.format.empty()) Fail(file.name(), " is a .npy file, which takes no --format");
    return Format::kNpy;
  }
  const std::string head = file.Head(4);
  if (head.starts_with("PK\x03\x04")) {
    Fail(file.name(), " is a zip archive, such as .xlsx or .npz; save it as CSV or .npy");
  }
  if (head.starts_with("\x1f\x8b")) Fail(file.name(), " is compressed; pipe it through zcat, and give - as the file");
  if (!flags.format.empty()) return ParseFormat(flags.format);
  const std::string extension = Fold(std::filesystem::path(flags.path).extension().string());
  if (!extension.empty() && NamesSvmlight(extension.substr(1))) return Format::kSvmlight;
  if (extension == ".jsonl" || extension == ".ndjson") return Format::kJsonLines;

  LineReader lines(file, flags.encoding);
  std::optional<std::string_view> line = lines.Next();
  while (line && Trim(*line).empty()) line = lines.Next();
  const std::string_view first = Trim(line.value_or(""));
  if (first.starts_with('{')) return Format::kJsonLines;
  if (first == "[" || first.starts_with("[{")) {
    Fail(file.name(), " is one JSON array; put each point on a line of its own, as jq -c '.[]' does");
  }
  if (ResemblesSvmlight(file, flags))
    Fail(file.name(), " looks like SVMlight; give --format svmlight, or --format csv");
  return Format::kCsv;
}

void RefuseColumnFlags(const InputFile& file, const ColumnFlags& flags, std::string_view instead) {
  if (flags != ColumnFlags()) Fail(file.name(), " is not CSV, so flags that name its columns do not apply", instead);
}

}  // namespace

std::unique_ptr<Source> OpenSource(const InputFile& file, const FileFlags& flags) {
  const Format format = ChooseFormat(file, flags);
  if (format == Format::kNpy) {
    RefuseColumnFlags(file, flags.columns, "; give --labels, --targets or --ids with a file");
    return NpySource(file, flags);
  }
  if (!flags.ids.empty() || !flags.labels.empty() || !flags.targets.empty()) {
    Fail("--labels, --targets and --ids go with a .npy file, which ", file.name(), " is not",
         format == Format::kCsv ? "; name a column with --label, --target or --id" : "");
  }
  if (format == Format::kCsv) return CsvSource(file, flags);

  ColumnFlags others = flags.columns;
  if (format == Format::kSvmlight) {
    others.label.clear();
    others.targets.clear();
    RefuseColumnFlags(file, others, ", apart from --label and --target");
    return SvmlightSource(file, flags);
  }
  if (others.id == "id") others.id.clear();
  RefuseColumnFlags(file, others, ", apart from --id id");
  return JsonLinesSource(file, flags);
}

void RefuseKind(const InputFile& file, std::string_view format, const v1::CollectionSpec& spec) {
  Fail(file.name(), " is ", format, ", but the collection holds ", DescribeFeatures(spec), "; use ",
       HasCells(spec)      ? "CSV, .npy or "
       : spec.has_sparse() ? "SVMlight or "
                           : "",
       "JSON Lines");
}

}  // namespace knn::cli
