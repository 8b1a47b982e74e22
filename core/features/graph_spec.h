// Checking a graph index's settings.
#pragma once

#include "absl/status/status.h"
#include "knn/v1/spec.pb.h"

namespace knn {

// The part of ResolveSpec for that index.
absl::Status ResolveGraph(v1::Index::Graph& graph);

}  // namespace knn
