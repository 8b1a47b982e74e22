// From a query request to its reply, without gRPC.
#pragma once

#include <cstdint>

#include "absl/status/statusor.h"
#include "core/parallel/cancellation.h"
#include "knn/v1/query_service.pb.h"
#include "server/question.h"

namespace knn {

struct QueryWork {
  uint64_t queries = 0;
  uint64_t distances = 0;
};

// Each checks the request before any work, and fills an empty response. `is_cancelled` is as in SearchOptions.
absl::StatusOr<QueryWork> Answer(Searcher& searcher, const v1::SearchRequest& request, v1::SearchResponse& response,
                                 const IsCancelled& is_cancelled);
absl::StatusOr<QueryWork> Answer(Searcher& searcher, const v1::ClassifyRequest& request, v1::ClassifyResponse& response,
                                 const IsCancelled& is_cancelled);
absl::StatusOr<QueryWork> Answer(Searcher& searcher, const v1::RegressRequest& request, v1::RegressResponse& response,
                                 const IsCancelled& is_cancelled);

// The same from one snapshot.
template <typename Request, typename Response>
absl::StatusOr<QueryWork> Answer(const Snapshot& snapshot, const Request& request, Response& response,
                                 const IsCancelled& is_cancelled) {
  struct OneSnapshot final : Searcher {
    OneSnapshot(const Snapshot& given, const IsCancelled& stop) : points(given), must_stop(stop) {}
    absl::StatusOr<Found> Find(const Question& question, v1::Basis& basis) override {
      return FindNeighbors({std::shared_ptr<void>(), &points}, question, must_stop, basis);
    }
    absl::StatusOr<LabelCounts> CountLabels() override { return knn::CountLabels(points); }

    const Snapshot& points;
    const IsCancelled& must_stop;
  } searcher(snapshot, is_cancelled);
  return Answer(searcher, request, response, is_cancelled);
}

}  // namespace knn
