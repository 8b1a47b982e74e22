#pragma once

#include "absl/functional/function_ref.h"
#include "client/cli/rows/row_reader.h"

namespace knn::cli {

// Reads all the rows of a new reader, on every core if the file is text, and uses the reader up. `visit` gets one batch
// at a time, in the file's order, with the share of the file that is done. Before a bad row's failure is thrown, it
// has had every row above that one.
void ReadInParallel(RowReader& reader, absl::FunctionRef<void(const Rows&, double)> visit);

}  // namespace knn::cli
