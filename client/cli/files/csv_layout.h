// Finds where the table in a CSV file starts, and what separates its cells.
#pragma once

#include "client/cli/files/csv_reader.h"
#include "client/cli/files/input_file.h"
#include "client/cli/flags.h"

namespace knn::cli {

// Goes by the flags, and where they are silent by the file's first rows. Notes any title that is passed over, and fails
// where the header may be a title but no other row is clearly the header.
CsvLayout FindCsvLayout(const InputFile& file, const FileFlags& flags);

}  // namespace knn::cli
