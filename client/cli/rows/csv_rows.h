#pragma once

#include <functional>
#include <memory>

#include "client/cli/rows/csv_file.h"
#include "client/cli/rows/source.h"
#include "client/cli/rows/table_profile.h"

namespace knn::cli {

// Returns a new profile that outlives the reader, which tells it how the numbers are read.
using ProfileMaker = std::function<TableProfile&(NumberStyle)>;

// As Source::Open. Given a `new_profile`, the reader and each of its forks add the rows that they read to one.
std::unique_ptr<RowReader> OpenCsvRows(const CsvFile& file, const v1::CollectionSpec& spec, Reading reading,
                                       ProfileMaker new_profile = {});

}  // namespace knn::cli
