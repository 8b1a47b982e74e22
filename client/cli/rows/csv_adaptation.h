#pragma once

#include "client/cli/rows/csv_file.h"
#include "knn/v1/spec.pb.h"

namespace knn::cli {

// As Source::AdaptSpec. It reads the whole file if a new attribute needs a type.
v1::CollectionSpec AdaptCsvSpec(const CsvFile& file, const v1::CollectionSpec& stored);

}  // namespace knn::cli
