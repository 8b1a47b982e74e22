#include "server/answers.h"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "core/data/rows_reader.h"
#include "core/data/status.h"
#include "core/features/spec.h"
#include "core/learn/predict.h"
#include "core/search/search.h"
#include "knn/v1/features.h"
#include "knn/v1/limits.h"
#include "server/neighbor_messages.h"

namespace knn {
namespace {

QueryWork WorkOf(const NeighborLists& lists) {
  return {.queries = lists.size(), .distances = lists.distances_computed};
}

// Cuts each list to the limit on k, and reports those that were longer.
void Truncate(NeighborLists& lists, v1::Basis& basis) {
  std::vector<uint32_t> counts(lists.size());
  for (size_t query = 0; query < lists.size(); ++query) {
    counts[query] = std::min(lists[query].size(), limits::kMaxK);
    if (counts[query] < lists[query].size()) basis.add_truncated_queries(query);
  }
  if (!basis.truncated_queries().empty()) lists.Shorten(counts);
}

// The ids that a query gives in place of features.
std::vector<std::string_view> IdsOf(const v1::Features& query) {
  if (query.has_id()) return {query.id()};
  return {query.ids().values().begin(), query.ids().values().end()};
}

absl::StatusOr<Rows> ReadQueries(const Snapshot& snapshot, const v1::Features& query) {
  if (!query.has_id() && !query.has_ids()) {
    Rows rows(snapshot.schema());
    KNN_RETURN_IF_ERROR(RowsReader(snapshot.schema(), &rows).Read(query));
    return rows;
  }
  KNN_RETURN_IF_ERROR(CheckCount("the number of ids", query.ids().values_size(), limits::kRowsPerRequest));
  std::vector<RowRef> refs;
  for (const std::string_view id : IdsOf(query)) {
    const std::optional<RowRef> ref = snapshot.Find(id);
    if (!ref) return Error(absl::StatusCode::kNotFound, "row {}: there is no point {}", refs.size(), Quote(id));
    refs.push_back(*ref);
  }
  return snapshot.GatherRows(refs);
}

struct Found {
  Snapshot searched;  // The points that passed the filter, which the lists refer to.
  NeighborLists lists;
};

// What the three calls share: reading the queries, searching, and saying what the answer rests on.
template <typename Request>
absl::StatusOr<Found> FindNeighbors(Snapshot snapshot, const Request& request, Eligible eligible,
                                    const std::function<bool()>& is_cancelled, v1::Basis& basis) {
  const Schema& schema = snapshot.schema();
  const bool all_in_range = request.has_radius() && request.k() == 0;
  const size_t k = all_in_range ? limits::kMaxK : request.k() == 0 ? schema.spec().default_k() : request.k();
  if (k > limits::kMaxK) return Invalid("k is {}; expected 1 to {}", k, limits::kMaxK);
  if (std::isnan(request.radius()) || (request.radius() < 0 && !schema.spec().metric().has_dot())) {
    return Invalid("radius is {}; expected 0 or more", request.radius());
  }
  if (request.has_recall() && !(request.recall() > 0 && request.recall() <= 1)) {
    return Invalid("recall is {}; expected a number above 0, up to 1", request.recall());
  }
  KNN_ASSIGN_OR_RETURN(const Rows rows, ReadQueries(snapshot, request.query()));
  KNN_RETURN_IF_ERROR(CheckCount(all_in_range ? "with a radius and no k, queries times 10000" : "queries times k",
                                 rows.size * k, limits::kHitsPerRequest));
  if (eligible == Eligible::kTargeted) {
    KNN_RETURN_IF_ERROR(
        CheckCount("queries times targets", rows.size * schema.target_count(), limits::kHitsPerRequest));
  }
  if (request.has_filter()) {
    KNN_ASSIGN_OR_RETURN(const Filter filter, Filter::Read(schema, request.filter()));
    snapshot = snapshot.Filtered(filter, rows.size, k);
  }
  const Embedding queries(snapshot.space(), rows);
  basis.set_fit_version(snapshot.space().fit().version());
  queries.Report(basis);

  // One neighbour more than may be returned tells whether the list was cut.
  const size_t wanted = all_in_range ? k + 1 : k;
  const std::vector<std::string_view> own_ids = IdsOf(request.query());
  SearchOptions options{.k = own_ids.empty() ? wanted : wanted + 1, .eligible = eligible, .is_cancelled = is_cancelled};
  if (request.has_radius()) options.radius = request.radius();
  if (request.has_recall()) options.recall = request.recall();
  KNN_ASSIGN_OR_RETURN(NeighborLists lists, Search(snapshot, queries, options));
  basis.set_exact(lists.is_exact);
  if (!own_ids.empty()) {
    lists.LeaveOut(wanted, [&](size_t query, const Neighbor& neighbor) {
      return snapshot.points(neighbor.ref).ids[neighbor.ref.row] == own_ids[query];
    });
  }
  if (all_in_range) Truncate(lists, basis);
  return Found{std::move(snapshot), std::move(lists)};
}

absl::StatusOr<v1::Weighting> ChooseWeighting(const Snapshot& snapshot, const v1::Weighting& asked) {
  const v1::CollectionSpec& spec = snapshot.schema().spec();
  return knn::ChooseWeighting(asked, spec.default_weighting(), spec.metric());
}

absl::StatusOr<ClassWeights> ChooseClassWeights(const Snapshot& snapshot, const v1::ClassifyRequest& request) {
  if (request.balanced()) {
    if (!request.class_weights().empty()) return Invalid("give either class_weights or balanced, not both");
    return BalancedWeights(snapshot);
  }
  ClassWeights weights;
  for (const auto& [label, weight] : request.class_weights()) {
    if (const absl::Status status = CheckNumber("the weight", weight, 0); !status.ok()) {
      return At("class " + Quote(label), status);
    }
    weights.emplace(label, weight);
  }
  return weights;
}

}  // namespace

absl::StatusOr<QueryWork> Answer(const Snapshot& snapshot, const v1::SearchRequest& request,
                                 v1::SearchResponse& response, const std::function<bool()>& is_cancelled) {
  KNN_ASSIGN_OR_RETURN(const Found found,
                       FindNeighbors(snapshot, request, Eligible::kAll, is_cancelled, *response.mutable_basis()));
  const auto& [searched, lists] = found;
  if (IsBatch(request.query())) {
    PackNeighbors(searched, lists, *response.mutable_batch());
  } else {
    ListNeighbors(searched, lists[0], *response.mutable_neighbors());
  }
  return WorkOf(lists);
}

absl::StatusOr<QueryWork> Answer(const Snapshot& snapshot, const v1::ClassifyRequest& request,
                                 v1::ClassifyResponse& response, const std::function<bool()>& is_cancelled) {
  if (!v1::TieBreak_IsValid(request.tie_break())) {
    return Invalid("tie_break {} is unknown", static_cast<int>(request.tie_break()));
  }
  KNN_ASSIGN_OR_RETURN(const v1::Weighting weighting, ChooseWeighting(snapshot, request.weighting()));
  KNN_ASSIGN_OR_RETURN(const ClassWeights class_weights, ChooseClassWeights(snapshot, request));
  KNN_ASSIGN_OR_RETURN(const Found found,
                       FindNeighbors(snapshot, request, Eligible::kLabeled, is_cancelled, *response.mutable_basis()));
  const auto& [searched, lists] = found;
  v1::ClassificationBatch batch;
  Classify(searched, lists, weighting, class_weights, request.tie_break(), batch);
  if (IsBatch(request.query())) {
    if (request.include_neighbors()) PackNeighbors(searched, lists, *batch.mutable_neighbors());
    *response.mutable_batch() = std::move(batch);
    return WorkOf(lists);
  }
  for (int i = 0; i < batch.probabilities_size(); ++i) {
    v1::LabelProbability& share = *response.add_probabilities();
    share.set_label(batch.labels(batch.label_indexes(i)));
    share.set_probability(batch.probabilities(i));
  }
  response.set_abstained(response.probabilities().empty());
  if (!response.abstained()) response.set_label(response.probabilities(0).label());
  response.set_tied(batch.tied(0));
  if (request.include_neighbors()) ListNeighbors(searched, lists[0], *response.mutable_neighbors());
  return WorkOf(lists);
}

absl::StatusOr<QueryWork> Answer(const Snapshot& snapshot, const v1::RegressRequest& request,
                                 v1::RegressResponse& response, const std::function<bool()>& is_cancelled) {
  if (!v1::Average_IsValid(request.average())) {
    return Invalid("average {} is unknown", static_cast<int>(request.average()));
  }
  KNN_ASSIGN_OR_RETURN(const v1::Weighting weighting, ChooseWeighting(snapshot, request.weighting()));
  KNN_ASSIGN_OR_RETURN(const Found found,
                       FindNeighbors(snapshot, request, Eligible::kTargeted, is_cancelled, *response.mutable_basis()));
  const auto& [searched, lists] = found;
  v1::RegressionBatch batch;
  KNN_RETURN_IF_ERROR(Regress(searched, lists, weighting, request.average(), is_cancelled, batch));
  if (IsBatch(request.query())) {
    if (request.include_neighbors()) PackNeighbors(searched, lists, *batch.mutable_neighbors());
    *response.mutable_batch() = std::move(batch);
    return WorkOf(lists);
  }
  response.set_abstained(batch.abstained(0));
  if (!response.abstained()) {
    response.mutable_values()->Swap(batch.mutable_values());
    response.mutable_deviations()->Swap(batch.mutable_deviations());
  }
  if (request.include_neighbors()) ListNeighbors(searched, lists[0], *response.mutable_neighbors());
  return WorkOf(lists);
}

}  // namespace knn
