#pragma once

#include <cstdint>
#include <memory>

#include "absl/status/status.h"
#include "core/data/schema.h"

namespace knn {

// Refuses a fit from outside whose shape or values no points could have given under the schema, within `sequence`
// writes. One that passes is safe to build and search with.
absl::Status CheckFit(const std::shared_ptr<const Schema>& schema, const v1::Fit& fit, uint64_t sequence);

}  // namespace knn
