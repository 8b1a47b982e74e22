// The calls that read points or list collections, a bounded page at a time.
#pragma once

#include "absl/status/status.h"
#include "core/collection/catalog.h"
#include "core/search/snapshot.h"
#include "knn/v1/collection_service.pb.h"
#include "knn/v1/point_service.pb.h"

namespace knn {

absl::Status GetPoints(const Snapshot& snapshot, const v1::GetPointsRequest& request, v1::GetPointsResponse& response);

absl::Status ListPoints(Snapshot snapshot, const v1::ListPointsRequest& request, v1::ListPointsResponse& response);

absl::Status ListCollections(const Catalog& catalog, const v1::ListCollectionsRequest& request,
                             v1::ListCollectionsResponse& response);

}  // namespace knn
