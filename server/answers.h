// From a query request to its reply, without gRPC.
#pragma once

#include <cstdint>
#include <functional>

#include "absl/status/statusor.h"
#include "core/search/snapshot.h"
#include "knn/v1/query_service.pb.h"

namespace knn {

struct QueryWork {
  uint64_t queries = 0;
  uint64_t distances = 0;
};

// Each checks the request before any work, and fills an empty response. `is_cancelled` is as in SearchOptions.
absl::StatusOr<QueryWork> Answer(const Snapshot& snapshot, const v1::SearchRequest& request,
                                 v1::SearchResponse& response, const std::function<bool()>& is_cancelled);
absl::StatusOr<QueryWork> Answer(const Snapshot& snapshot, const v1::ClassifyRequest& request,
                                 v1::ClassifyResponse& response, const std::function<bool()>& is_cancelled);
absl::StatusOr<QueryWork> Answer(const Snapshot& snapshot, const v1::RegressRequest& request,
                                 v1::RegressResponse& response, const std::function<bool()>& is_cancelled);

}  // namespace knn
