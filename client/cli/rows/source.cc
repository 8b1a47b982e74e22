#include "client/cli/rows/source.h"

#include "client/cli/files/line_reader.h"
#include "client/cli/files/npy_array.h"
#include "client/cli/text/message.h"

namespace knn::cli {
namespace {

void RefuseColumnFlags(const InputFile& file, const ColumnFlags& flags, std::string_view instead) {
  if (flags != ColumnFlags()) Fail(file.name(), " is not CSV, so flags that name its columns do not apply", instead);
}

}  // namespace

std::unique_ptr<Source> OpenSource(const InputFile& file, const FileFlags& flags) {
  if (NpyArray::Matches(file)) {
    RefuseColumnFlags(file, flags.columns, "; give --labels, --targets or --ids with a file");
    return NpySource(file, flags);
  }
  if (!flags.ids.empty() || !flags.labels.empty() || !flags.targets.empty()) {
    Fail("--labels, --targets and --ids go with a .npy file, which ", file.name(),
         " is not; name a column with --label, --target or --id");
  }
  const std::string head = file.Head(4);
  if (head.starts_with("PK\x03\x04")) {
    Fail(file.name(), " is a zip archive, such as .xlsx or .npz; save it as CSV or .npy");
  }
  if (head.starts_with("\x1f\x8b")) Fail(file.name(), " is compressed; pipe it through zcat, and give - as the file");

  LineReader lines(file, flags.encoding);
  if (!Trim(lines.Next().value_or("")).starts_with('{')) return CsvSource(file, flags);
  ColumnFlags others = flags.columns;
  if (others.id == "id") others.id.clear();
  RefuseColumnFlags(file, others, ", apart from --id id");
  return JsonLinesSource(file, flags);
}

}  // namespace knn::cli
