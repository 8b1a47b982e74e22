// Changing what the shards of a collection share: its spec and its fit. New settings go into the catalogue first and
// then into each shard's log, so a change that was cut short is completed by the replicas. Each of these functions
// returns once the replicas that are ready have taken them up.
#pragma once

#include <span>
#include <vector>

#include "server/cluster/node.h"

namespace knn::cluster {

absl::Status Alter(Node& node, const Listing& listing, const v1::UpdateCollectionRequest& request, Errand& errand);
absl::Status ReplaceFit(Node& node, const Listing& listing, const Schema& made_under, const v1::Fit& fit,
                        Errand& errand);

// Fits all the points, unless the fit has seen these writes of each shard.
absl::Status Refit(Node& node, const Listing& listing, std::span<const uint64_t> sequences, Errand& errand);
// The same for every write that has been acknowledged. With `build`, the replicas then settle too.
absl::Status CatchUp(Node& node, const Listing& listing, bool build, Errand& errand);
// Only hands on the settings that the listing has.
absl::Status Spread(Node& node, const Listing& listing, bool build, Errand& errand);

std::vector<uint64_t> SequencesOf(std::span<const wire::AskResponse> shards);

// With `latest`, it has every write that has been acknowledged, and needs NATS to say which those are.
absl::StatusOr<Gathering> Gather(Node& node, const Listing& listing, bool latest, const Errand& errand);
// Sets memory aside for a copy of all those points.
absl::StatusOr<MemoryBudget::Claim> ReserveFor(Node& node, const Gathering& gathering);

}  // namespace knn::cluster
