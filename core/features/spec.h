// Checking a collection's settings.
#pragma once

#include "absl/status/statusor.h"
#include "knn/v1/collection_service.pb.h"
#include "knn/v1/spec.pb.h"

namespace knn {

// The spec with every default filled in, or INVALID_ARGUMENT naming the field at fault.
absl::StatusOr<v1::CollectionSpec> ResolveSpec(v1::CollectionSpec spec);

// A resolved spec with the request's settings in place of its own, resolved again.
absl::StatusOr<v1::CollectionSpec> UpdateSpec(v1::CollectionSpec spec, const v1::UpdateCollectionRequest& request);

// Refuses a sigma that is out of range, and a weighting that the metric does not allow.
absl::Status CheckWeighting(const v1::Weighting& weighting, const v1::Metric& metric);
// The weighting that a request asks for, or `usual` if it names none, checked in the same way.
absl::StatusOr<v1::Weighting> ChooseWeighting(const v1::Weighting& asked, const v1::Weighting& usual,
                                              const v1::Metric& metric);

// The settings that segments are built from, encoded.
std::string BuildSettings(v1::CollectionSpec spec);

}  // namespace knn
