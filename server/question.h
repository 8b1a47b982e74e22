// What Search, Classify and Regress share: from queries to their neighbours.
#pragma once

#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "core/learn/predict.h"
#include "core/parallel/cancellation.h"
#include "core/search/search.h"
#include "core/search/sources.h"
#include "knn/v1/query_service.pb.h"

namespace knn {

// It borrows from the request.
struct Question {
  template <typename Request>
  static Question Of(const Request& request, Eligible eligible) {
    return {.query = &request.query(),
            .k = request.k(),
            .filter = request.has_filter() ? &request.filter() : nullptr,
            .radius = request.has_radius() ? std::optional(request.radius()) : std::nullopt,
            .recall = request.has_recall() ? std::optional(request.recall()) : std::nullopt,
            .eligible = eligible};
  }

  bool wants_all_in_range() const { return radius && k == 0; }
  // The most neighbours that a query gets.
  size_t KUnder(const Schema& schema) const;

  const v1::Features* query;
  size_t k;
  const v1::Filter* filter;
  std::optional<double> radius;
  std::optional<double> recall;
  Eligible eligible;
  const Rows* named = nullptr;  // If the queries are ids of points that are stored elsewhere, their features.
};

struct Found {
  std::shared_ptr<const void> owner;  // Of what the next two point to.
  Sources sources;
  const v1::CollectionSpec* spec;  // At least its default weighting, and its metric if that is dot.
  NeighborLists lists;
  size_t k;
};

// The points that one request is answered from.
class Searcher {
 public:
  virtual ~Searcher() = default;

  // Checks the question before any work, and says in `basis` what the neighbours rest on.
  virtual absl::StatusOr<Found> Find(const Question& question, v1::Basis& basis) = 0;
  // They borrow from the searcher.
  virtual absl::StatusOr<LabelCounts> CountLabels() = 0;
};

// Searcher::Find for a snapshot. `is_cancelled` is as in SearchOptions.
absl::StatusOr<Found> FindNeighbors(std::shared_ptr<const Snapshot> snapshot, const Question& question,
                                    const IsCancelled& is_cancelled, v1::Basis& basis);

// The ids that a query gives in place of features.
std::vector<std::string_view> IdsOf(const v1::Features& query);

}  // namespace knn
