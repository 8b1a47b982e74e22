#pragma once

#include <span>

#include "core/learn/examples.h"
#include "core/learn/toolbox.h"

namespace knn {

// The `kept` of some labelled examples, in any order, with the `added` points and those of the snapshot that have no
// label. The added ones are labelled, and their ids are new. Fills in all of the report but its name and warnings.
Resampled Assemble(const Examples& examples, std::span<const uint32_t> kept, const Points& added);

}  // namespace knn
