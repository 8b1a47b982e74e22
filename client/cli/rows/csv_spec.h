// Decides the role and the type of each column of a CSV file.
#pragma once

#include "client/cli/files/csv_reader.h"
#include "client/cli/files/input_file.h"
#include "client/cli/flags.h"
#include "client/cli/text/names.h"
#include "knn/v1/spec.pb.h"

namespace knn::cli {

// The names in the header of a file that has just been opened. A first column of row numbers has no name.
ColumnNames HeaderNames(const InputFile& file, const CsvReader& csv);

// For when no stored names vouch for the header: fails if it looks like a row of data, unless a flag settles that.
void CheckHeaderIsNames(const InputFile& file, const CsvReader& csv, const FileFlags& flags);

// As Source::InferSpec and Source::AdaptSpec. They read the whole file if a type is needed.
v1::CollectionSpec InferCsvSpec(const InputFile& file, const CsvLayout& shape, const FileFlags& flags);
v1::CollectionSpec AdaptCsvSpec(const InputFile& file, const CsvLayout& shape, const FileFlags& flags,
                                const v1::CollectionSpec& stored);
// The same as InferCsvSpec, but from the first rows and with no note.
v1::CollectionSpec GuessCsvSpec(const InputFile& file, const CsvLayout& shape, const FileFlags& flags);

}  // namespace knn::cli
