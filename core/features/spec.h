// Checking a collection's settings.
#pragma once

#include "absl/status/statusor.h"
#include "knn/v1/spec.pb.h"

namespace knn {

// The spec with every default filled in, or INVALID_ARGUMENT naming the field at fault.
absl::StatusOr<v1::CollectionSpec> ResolveSpec(v1::CollectionSpec spec);

// Refuses a sigma that is out of range.
absl::Status CheckWeighting(const v1::Weighting& weighting);

}  // namespace knn
