// The predictions of FillLabels.
#include <algorithm>

#include "core/data/status.h"
#include "core/features/spec.h"
#include "core/learn/predict.h"
#include "core/learn/toolbox.h"
#include "core/learn/voters.h"

namespace knn {
namespace {

// With the longest ids and labels, this many still fit the 4 MiB that a client takes by default.
constexpr size_t kBatchPoints = 4096;

}  // namespace

absl::Status PredictLabels(const Snapshot& snapshot, const v1::FillLabelsRequest& request, const Job& job,
                           absl::FunctionRef<absl::Status(v1::PredictedLabels&)> take) {
  const v1::CollectionSpec& spec = snapshot.schema().spec();
  KNN_ASSIGN_OR_RETURN(const uint32_t k, ChooseK(request.k(), spec.default_k()));
  KNN_ASSIGN_OR_RETURN(const v1::Weighting weighting,
                       ChooseWeighting(request.weighting(), spec.default_weighting(), spec.metric()));
  const Examples labeled(snapshot, Examples::Which::kGivenLabels);
  KNN_RETURN_IF_ERROR(labeled.CheckAny());
  const Examples all(snapshot, Examples::Which::kAll);
  const Examples::Numbers asked = all.Where([&](uint32_t example) { return all.class_of(example) == Examples::kNone; });
  if (asked.empty()) return absl::OkStatus();

  const Voters voters(labeled);
  const Job predicting = job.Part(0, 1, "predicting");
  const size_t size = std::min(voters.BatchSize(k), kBatchPoints);
  for (size_t first = 0; first < asked.size(); first += size) {
    KNN_RETURN_IF_ERROR(predicting.Advance(first, asked.size()));
    const std::span<const uint32_t> batch = std::span(asked).subspan(first, std::min(size, asked.size() - first));
    KNN_ASSIGN_OR_RETURN(const NeighborLists lists, voters.Find(all.GatherRows(batch), k, job));
    v1::ClassificationBatch votes;
    Classify(voters.snapshot(), lists, weighting, {}, v1::TIE_BREAK_NEAREST, votes);
    v1::PredictedLabels predictions;
    for (size_t query = 0, winner = 0; query < batch.size(); winner += votes.counts(query++)) {
      const bool abstained = votes.counts(query) == 0;
      predictions.add_ids(std::string(all.id(batch[query])));
      predictions.add_labels(abstained ? "" : votes.labels(votes.label_indexes(winner)));
      predictions.add_confidences(abstained ? 0 : votes.probabilities(winner));
    }
    KNN_RETURN_IF_ERROR(take(predictions));
  }
  return absl::OkStatus();
}

}  // namespace knn
