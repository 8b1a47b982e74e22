#include "server/answers.h"

#include "core/data/rows_reader.h"
#include "core/data/status.h"
#include "core/features/spec.h"
#include "core/learn/predict.h"
#include "core/search/search.h"
#include "knn/v1/limits.h"
#include "server/neighbor_messages.h"

namespace knn {
namespace {

bool IsBatch(const v1::Features& query) { return query.has_vectors() || query.has_rows(); }

QueryWork WorkOf(const NeighborLists& lists) {
  return {.queries = lists.size(), .distances = lists.distances_computed};
}

// What the three calls share: reading the queries, searching, and saying what the answer rests on.
absl::StatusOr<NeighborLists> FindNeighbors(const Snapshot& snapshot, const v1::Features& query, SearchOptions options,
                                            v1::Basis& basis) {
  const Schema& schema = snapshot.schema();
  if (options.k == 0) options.k = schema.spec().default_k();
  if (options.k > limits::kMaxK) return Invalid("k is {}; expected 1 to {}", options.k, limits::kMaxK);
  Rows rows(schema);
  KNN_RETURN_IF_ERROR(RowsReader(schema, &rows).Read(query));
  KNN_RETURN_IF_ERROR(CheckCount("queries times k", rows.size * options.k, limits::kHitsPerRequest));
  if (options.eligible == Eligible::kTargeted) {
    KNN_RETURN_IF_ERROR(
        CheckCount("queries times targets", rows.size * schema.target_count(), limits::kHitsPerRequest));
  }
  const Embedding queries(snapshot.space(), rows);
  basis.set_exact(true);
  basis.set_fit_version(snapshot.space().fit().version());
  queries.Report(basis);
  return Search(snapshot, queries, options);
}

absl::StatusOr<v1::Weighting> ChooseWeighting(const Snapshot& snapshot, const v1::Weighting& asked) {
  KNN_RETURN_IF_ERROR(CheckWeighting(asked));
  return asked.kind_case() == v1::Weighting::KIND_NOT_SET ? snapshot.schema().spec().default_weighting() : asked;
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
  KNN_ASSIGN_OR_RETURN(
      const NeighborLists lists,
      FindNeighbors(snapshot, request.query(), {request.k(), Eligible::kAll, is_cancelled}, *response.mutable_basis()));
  if (IsBatch(request.query())) {
    PackNeighbors(snapshot, lists, *response.mutable_batch());
  } else {
    ListNeighbors(snapshot, lists[0], *response.mutable_neighbors());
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
  KNN_ASSIGN_OR_RETURN(const NeighborLists lists,
                       FindNeighbors(snapshot, request.query(), {request.k(), Eligible::kLabeled, is_cancelled},
                                     *response.mutable_basis()));
  v1::ClassificationBatch batch;
  Classify(snapshot, lists, weighting, class_weights, request.tie_break(), batch);
  if (IsBatch(request.query())) {
    if (request.include_neighbors()) PackNeighbors(snapshot, lists, *batch.mutable_neighbors());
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
  if (request.include_neighbors()) ListNeighbors(snapshot, lists[0], *response.mutable_neighbors());
  return WorkOf(lists);
}

absl::StatusOr<QueryWork> Answer(const Snapshot& snapshot, const v1::RegressRequest& request,
                                 v1::RegressResponse& response, const std::function<bool()>& is_cancelled) {
  if (!v1::Average_IsValid(request.average())) {
    return Invalid("average {} is unknown", static_cast<int>(request.average()));
  }
  KNN_ASSIGN_OR_RETURN(const v1::Weighting weighting, ChooseWeighting(snapshot, request.weighting()));
  KNN_ASSIGN_OR_RETURN(const NeighborLists lists,
                       FindNeighbors(snapshot, request.query(), {request.k(), Eligible::kTargeted, is_cancelled},
                                     *response.mutable_basis()));
  v1::RegressionBatch batch;
  KNN_RETURN_IF_ERROR(Regress(snapshot, lists, weighting, request.average(), is_cancelled, batch));
  if (IsBatch(request.query())) {
    if (request.include_neighbors()) PackNeighbors(snapshot, lists, *batch.mutable_neighbors());
    *response.mutable_batch() = std::move(batch);
    return WorkOf(lists);
  }
  response.set_abstained(batch.abstained(0));
  if (!response.abstained()) {
    response.mutable_values()->Swap(batch.mutable_values());
    response.mutable_deviations()->Swap(batch.mutable_deviations());
  }
  if (request.include_neighbors()) ListNeighbors(snapshot, lists[0], *response.mutable_neighbors());
  return WorkOf(lists);
}

}  // namespace knn
