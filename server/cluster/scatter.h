// Writes to a collection of any number of shards. Each is validated whole, and is atomic on each shard. A retry under
// the same request id completes it.
#pragma once

#include "core/collection/write.h"
#include "server/cluster/node.h"

namespace knn::cluster {

// The receipt is that of all the shards together. `whole` is an upsert, or has been read from the request.
absl::StatusOr<store::v1::Receipt> Scatter(Node& node, const Listing& listing, Write whole, Errand& errand);
absl::StatusOr<store::v1::Receipt> Scatter(Node& node, const Listing& listing, Write whole,
                                           const v1::UpdatePointsRequest& request, Errand& errand);
absl::StatusOr<store::v1::Receipt> Scatter(Node& node, const Listing& listing, Write whole,
                                           const v1::DeletePointsRequest& request, Errand& errand);

// Keeps the numbers below `floor` from being assigned as ids.
absl::Status SkipIds(Node& node, const Listing& listing, uint64_t floor, Errand& errand);

}  // namespace knn::cluster
