#include "server/answers.h"

#include <utility>

#include "core/data/status.h"
#include "core/features/spec.h"
#include "core/learn/predict.h"
#include "core/search/search.h"
#include "knn/v1/features.h"
#include "server/neighbor_messages.h"

namespace knn {
namespace {

QueryWork WorkOf(const NeighborLists& lists) {
  return {.queries = lists.size(), .distances = lists.distances_computed};
}

// What only the collection's metric rules out is left for when the neighbours say which that was.
absl::Status CheckWeighting(const v1::Weighting& asked) {
  return knn::CheckWeighting(asked, v1::Metric::default_instance());
}

absl::StatusOr<v1::Weighting> ChooseWeighting(const Found& found, const v1::Weighting& asked) {
  return knn::ChooseWeighting(asked, found.spec->default_weighting(), found.spec->metric());
}

absl::StatusOr<ClassWeights> ChooseClassWeights(Searcher& searcher, const v1::ClassifyRequest& request) {
  if (request.balanced()) {
    if (!request.class_weights().empty()) return Invalid("give either class_weights or balanced, not both");
    KNN_ASSIGN_OR_RETURN(const LabelCounts counts, searcher.CountLabels());
    return BalancedWeights(counts);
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

absl::StatusOr<QueryWork> Answer(Searcher& searcher, const v1::SearchRequest& request, v1::SearchResponse& response,
                                 const IsCancelled& /*is_cancelled*/) {
  KNN_ASSIGN_OR_RETURN(const Found found,
                       searcher.Find(Question::Of(request, Eligible::kAll), *response.mutable_basis()));
  const NeighborLists& lists = found.lists;
  if (IsBatch(request.query())) {
    PackNeighbors(found.sources, lists, *response.mutable_batch());
  } else {
    ListNeighbors(found.sources, lists[0], *response.mutable_neighbors());
  }
  return WorkOf(lists);
}

absl::StatusOr<QueryWork> Answer(Searcher& searcher, const v1::ClassifyRequest& request, v1::ClassifyResponse& response,
                                 const IsCancelled& /*is_cancelled*/) {
  if (!v1::TieBreak_IsValid(request.tie_break())) {
    return Invalid("tie_break {} is unknown", static_cast<int>(request.tie_break()));
  }
  KNN_RETURN_IF_ERROR(CheckWeighting(request.weighting()));
  KNN_ASSIGN_OR_RETURN(const ClassWeights class_weights, ChooseClassWeights(searcher, request));
  KNN_ASSIGN_OR_RETURN(const Found found,
                       searcher.Find(Question::Of(request, Eligible::kLabeled), *response.mutable_basis()));
  const NeighborLists& lists = found.lists;
  KNN_ASSIGN_OR_RETURN(const v1::Weighting weighting, ChooseWeighting(found, request.weighting()));
  v1::ClassificationBatch batch;
  Classify(found.sources, lists, weighting, class_weights, request.tie_break(), batch);
  if (IsBatch(request.query())) {
    if (request.include_neighbors()) PackNeighbors(found.sources, lists, *batch.mutable_neighbors());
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
  if (request.include_neighbors()) ListNeighbors(found.sources, lists[0], *response.mutable_neighbors());
  return WorkOf(lists);
}

absl::StatusOr<QueryWork> Answer(Searcher& searcher, const v1::RegressRequest& request, v1::RegressResponse& response,
                                 const IsCancelled& is_cancelled) {
  if (!v1::Average_IsValid(request.average())) {
    return Invalid("average {} is unknown", static_cast<int>(request.average()));
  }
  KNN_RETURN_IF_ERROR(CheckWeighting(request.weighting()));
  KNN_ASSIGN_OR_RETURN(const Found found,
                       searcher.Find(Question::Of(request, Eligible::kTargeted), *response.mutable_basis()));
  const NeighborLists& lists = found.lists;
  KNN_ASSIGN_OR_RETURN(const v1::Weighting weighting, ChooseWeighting(found, request.weighting()));
  v1::RegressionBatch batch;
  KNN_RETURN_IF_ERROR(Regress(found.sources, lists, weighting, request.average(), is_cancelled, batch));
  if (IsBatch(request.query())) {
    if (request.include_neighbors()) PackNeighbors(found.sources, lists, *batch.mutable_neighbors());
    *response.mutable_batch() = std::move(batch);
    return WorkOf(lists);
  }
  response.set_abstained(batch.abstained(0));
  if (!response.abstained()) {
    response.mutable_values()->Swap(batch.mutable_values());
    response.mutable_deviations()->Swap(batch.mutable_deviations());
  }
  if (request.include_neighbors()) ListNeighbors(found.sources, lists[0], *response.mutable_neighbors());
  return WorkOf(lists);
}

}  // namespace knn
