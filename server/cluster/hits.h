// A query's way to the shards, and their neighbours' way back.
#pragma once

#include <span>

#include "core/collection/memory_budget.h"
#include "knn/peer/v1/peer_service.pb.h"
#include "server/cluster/view.h"
#include "server/question.h"

namespace knn::cluster {

// All but the points that it names.
void WriteQuery(const Question& question, wire::Query& out);

absl::Status FindHits(const std::shared_ptr<const Snapshot>& snapshot, const wire::Query& query, MemoryBudget& memory,
                      const IsCancelled& is_cancelled, wire::Hits& out);

// The nearest among the hits of all the shards, which were under the same settings.
Found MergeHits(const Schema& schema, const Question& question, std::span<const wire::AskResponse> shards,
                v1::Basis& basis);

}  // namespace knn::cluster
