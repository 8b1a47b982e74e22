// The calls that read points or list collections, a bounded page at a time.
#pragma once

#include <span>

#include "absl/status/status.h"
#include "core/search/snapshot.h"
#include "knn/v1/collection_service.pb.h"
#include "knn/v1/point_service.pb.h"
#include "server/backend.h"

namespace knn {

// What GetPoints refuses.
absl::Status CheckIds(const v1::GetPointsRequest& request);
absl::Status GetPoints(const Snapshot& snapshot, const v1::GetPointsRequest& request, v1::GetPointsResponse& response);

absl::Status ListPoints(Snapshot snapshot, const v1::ListPointsRequest& request, v1::ListPointsResponse& response);

// These two make one reply of those of a collection's shards, which they use up. `part_of_id` says for each id of the
// request which part was asked for it.
void JoinPoints(const v1::GetPointsRequest& request, std::span<const size_t> part_of_id,
                std::span<v1::GetPointsResponse> parts, v1::GetPointsResponse& response);
absl::Status JoinPages(const v1::ListPointsRequest& request, std::span<v1::ListPointsResponse> parts,
                       v1::ListPointsResponse& response);

absl::Status ListCollections(Backend& backend, const v1::ListCollectionsRequest& request,
                             v1::ListCollectionsResponse& response, Call& call);

}  // namespace knn
