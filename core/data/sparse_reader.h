// Checking the sparse vectors and token sets of a request, and appending them to a Rows. An error names the row and the
// entry.
#pragma once

#include "absl/status/status.h"
#include "core/data/points.h"
#include "knn/v1/point.pb.h"

namespace knn {

absl::Status AppendSparse(const Schema& schema, const v1::SparseVector& vector, Rows& rows);
absl::Status AppendSparse(const Schema& schema, const v1::SparseBatch& batch, Rows& rows);
absl::Status AppendSparse(const Schema& schema, const v1::TokenSet& set, Rows& rows);
absl::Status AppendSparse(const Schema& schema, const v1::TokenBatch& batch, Rows& rows);

}  // namespace knn
