// Checking an LSH index's settings.
#pragma once

#include "absl/status/status.h"
#include "core/features/recall.h"
#include "knn/v1/spec.pb.h"

namespace knn {

// The part of ResolveSpec for a spec with that index, whose metric suits it.
absl::Status ResolveLsh(v1::CollectionSpec& spec);

// Refuses tables or hash functions beyond the limits on their memory. A count of 0, which a build chooses, counts as 1.
absl::Status CheckLshMemory(size_t hashes, size_t tables, size_t points, size_t axes);
// The same for an index of any kind over so many points, before it is built.
absl::Status CheckIndexSize(const v1::Index& index, size_t points);

}  // namespace knn
