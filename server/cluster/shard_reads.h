// Reads that several shards answer together.
#pragma once

#include "server/cluster/node.h"
#include "server/question.h"

namespace knn::cluster {

absl::Status GetFromShards(Node& node, const Listing& listing, const v1::GetPointsRequest& request,
                           v1::GetPointsResponse& response, const Errand& errand);

// Every shard searches under the same settings. `loan` gets the memory that the answer takes.
absl::StatusOr<Found> SearchShards(Node& node, const Listing& listing, const Question& question, Errand& errand,
                                   v1::Basis& basis, MemoryBudget::Claim& loan);

}  // namespace knn::cluster
