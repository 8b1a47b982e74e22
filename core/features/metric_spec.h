#pragma once

#include "absl/status/status.h"
#include "knn/v1/spec.pb.h"

namespace knn {

// The part of ResolveSpec that fills in the metric, the scaling and the index, and checks that they suit each other and
// the features, which are resolved.
absl::Status ResolveMetric(v1::CollectionSpec& spec);

// Whether the features and the metric allow any scaling but none.
bool CanScale(const v1::CollectionSpec& spec);

}  // namespace knn
