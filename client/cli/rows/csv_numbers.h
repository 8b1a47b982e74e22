#pragma once

#include <vector>

#include "client/cli/files/csv_reader.h"
#include "client/cli/flags.h"
#include "client/cli/text/number_style.h"

namespace knn::cli {

// The marks of a file's numbers, by the flags. Without them, a file that commas separate has decimal points, and any
// other follows the first number in `columns` that can be read in only one way. Fails if all could be read in two.
NumberStyle FindNumberStyle(const InputFile& file, const CsvLayout& layout, const FileFlags& flags,
                            const std::vector<size_t>& columns);

}  // namespace knn::cli
