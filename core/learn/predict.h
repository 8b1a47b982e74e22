// From the neighbours of a batch of queries to predictions.
#pragma once

#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "core/parallel/cancellation.h"
#include "core/search/search.h"
#include "core/search/sources.h"
#include "knn/v1/query_service.pb.h"

namespace knn {

// A label that is not listed weighs 1. The keys are borrowed.
using ClassWeights = absl::flat_hash_map<std::string_view, double>;

using LabelCounts = absl::flat_hash_map<std::string_view, uint64_t>;

// They borrow from the snapshot.
LabelCounts CountLabels(const Snapshot& snapshot);
// Weights under which every label has the same total. They borrow what the counts do.
ClassWeights BalancedWeights(const LabelCounts& counts);

// Every neighbour has a label. Fills all of `out` but its neighbours.
void Classify(const Sources& sources, const NeighborLists& lists, const v1::Weighting& weighting,
              const ClassWeights& class_weights, v1::TieBreak tie_break, v1::ClassificationBatch& out);

// Every neighbour has targets. Fills all of `out` but its neighbours. With many targets this outlasts the search, so it
// can be cancelled in the same way.
absl::Status Regress(const Sources& sources, const NeighborLists& lists, const v1::Weighting& weighting,
                     v1::Average average, const IsCancelled& is_cancelled, v1::RegressionBatch& out);

}  // namespace knn
