#pragma once

#include "absl/status/status.h"
#include "knn/v1/spec.pb.h"

namespace knn {

// The part of ResolveSpec that checks the metric's settings against the features and the scaling, which are resolved.
absl::Status ResolveMetric(v1::CollectionSpec& spec);

}  // namespace knn
