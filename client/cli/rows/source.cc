#include "client/cli/rows/source.h"

#include <filesystem>
#include <map>

#include "client/cli/files/line_reader.h"
#include "client/cli/files/npy_array.h"
#include "client/cli/spec/settings.h"
#include "client/cli/text/message.h"
#include "client/cli/text/names.h"

namespace knn::cli {
namespace {

enum class Format { kCsv, kNpy, kJsonLines, kSvmlight, kFvecs, kBvecs, kIvecs };

// By the value of --format, or by an extension.
std::optional<Format> NamedFormat(const std::string& word) {
  static const std::map<std::string, Format> kFormats = {
      {"csv", Format::kCsv},      {"jsonl", Format::kJsonLines},   {"ndjson", Format::kJsonLines},
      {"svm", Format::kSvmlight}, {"svmlight", Format::kSvmlight}, {"libsvm", Format::kSvmlight},
      {"fvecs", Format::kFvecs},  {"bvecs", Format::kBvecs},       {"ivecs", Format::kIvecs}};
  const auto found = kFormats.find(Fold(word));
  return found == kFormats.end() ? std::nullopt : std::optional(found->second);
}

// Without its period, and before any ".gz".
std::string Extension(std::filesystem::path path) {
  if (Fold(path.extension().string()) == ".gz") path = path.stem();
  return path.has_extension() ? path.extension().string().substr(1) : "";
}

// For a format of arrays, the type that NpyArray takes.
std::optional<std::string_view> VecsType(Format format) {
  if (format == Format::kFvecs) return "<f4";
  if (format == Format::kBvecs) return "<u1";
  if (format == Format::kIvecs) return "<i4";
  return format == Format::kNpy ? std::optional("") : std::nullopt;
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
  if (!flags.format.empty()) {
    if (const std::optional<Format> given = NamedFormat(flags.format)) return *given;
    Fail("--format is ", Quoted(flags.format), ", but must be one of csv, jsonl, svmlight, fvecs, bvecs, ivecs");
  }
  const Format named = NamedFormat(Extension(flags.path)).value_or(Format::kCsv);
  if (named != Format::kCsv && named != Format::kJsonLines) return named;

  LineReader lines(file, flags.encoding);
  std::optional<std::string_view> line = lines.NextLine();
  while (line && Trim(*line).empty()) line = lines.NextLine();
  const std::string_view first = Trim(line.value_or(""));
  if (first.starts_with('{')) return Format::kJsonLines;
  if (first == "[" || first.starts_with("[{")) {
    Fail(file.name(), " is one JSON array; put each point on a line of its own, as jq -c '.[]' does");
  }
  if (named == Format::kJsonLines) return named;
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
  const bool describes_csv = flags.header || flags.no_header ||
                             !Cat(flags.delimiter, flags.decimal, flags.thousands, flags.skip, flags.names).empty();
  if (describes_csv && format != Format::kCsv) {
    Fail(file.name(), " is not CSV, so flags about its header, delimiter and numbers do not apply");
  }
  if (!flags.kept.empty() && format != Format::kCsv && format != Format::kJsonLines) {
    Fail("--keep needs CSV or JSON Lines, which ", file.name(), " is not");
  }
  if (const std::optional<std::string_view> type = VecsType(format)) {
    RefuseColumnFlags(file, flags.columns, "; give --labels, --targets or --ids with a file");
    return NpySource(file, flags, *type);
  }
  if (!flags.ids.empty() || !flags.labels.empty() || !flags.targets.empty()) {
    Fail("--labels, --targets and --ids go with a .npy file or other vectors, which ", file.name(), " is not",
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

void AddAttribute(const std::string& name, v1::AttributeType type, v1::CollectionSpec* spec) {
  v1::AttributeColumn& column = *spec->mutable_file_layout()->add_attribute_columns();
  column.set_name(name);
  column.set_type(type);
}

void RefuseKind(std::string_view file, std::string_view format, const v1::CollectionSpec& spec) {
  Fail(file, " is ", format, ", but the collection holds ", DescribeFeatures(spec), "; use ",
       HasCells(spec)      ? "CSV, .npy or "
       : spec.has_sparse() ? "SVMlight or "
                           : "",
       "JSON Lines");
}

}  // namespace knn::cli
