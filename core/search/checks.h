// What a collection's points must satisfy together, or under a spec that they were not read by.
#pragma once

#include "absl/status/status.h"
#include "core/search/snapshot.h"

namespace knn {

// Refuses categories or hash tables beyond the limits of `schema`, which has the snapshot's features.
absl::Status CheckLimits(const Snapshot& snapshot, const Schema& schema);
// The same limits on categories, for rows whose dictionaries hold only what they use.
absl::Status CheckCategories(const Schema& schema, const Rows& rows);

// Refuses a table number that the schema's metric cannot take, among the rows in `mask` or all. The error names the id.
absl::Status CheckValues(const Points& points, const Schema& schema, const RowMask* mask = nullptr);

// Both, for the live points.
absl::Status CheckSuits(const Snapshot& snapshot, const Schema& schema);

}  // namespace knn
