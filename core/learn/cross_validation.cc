#include "core/learn/cross_validation.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/data/status.h"
#include "core/features/fit.h"
#include "core/features/projector.h"
#include "core/search/checks.h"
#include "knn/v1/limits.h"

namespace knn {
namespace {

// Whether any distance depends on which points are fitted. An unscaled table has a fit, but may never consult it.
bool DependsOnFit(const Pipeline& pipeline, const Snapshot& snapshot) {
  const Schema& schema = *pipeline.schema;
  if (!pipeline.steps.empty() || schema.spec().scaling() != v1::SCALING_NONE || FitsCovariance(schema)) return true;
  if (!schema.nominal_features().empty() && !schema.spec().metric().has_hamming()) return true;
  return std::ranges::any_of(snapshot.views(), [](const SegmentView& view) {
    return std::ranges::any_of(view.segment().points().rows.numbers, [](double value) { return std::isnan(value); });
  });
}

// Synthetic points vote, but teach the transform nothing, as in the collection that Balance made.
absl::StatusOr<std::shared_ptr<const Space>> FitSpace(const Pipeline& pipeline, const Examples& examples,
                                                      Examples::Numbers voting, const Job& job) {
  std::erase_if(voting, [&](uint32_t example) { return examples.is_synthetic(example); });
  v1::Fit fit;
  if (NeedsFit(*pipeline.schema) || !pipeline.steps.empty())
    fit = FitRows(pipeline.schema, examples.GatherRows(voting));
  if (!pipeline.steps.empty()) {
    KNN_ASSIGN_OR_RETURN(v1::ProjectionReport report,
                         LearnProjection(Space(pipeline.schema, fit), examples, voting, pipeline.steps, job));
    fit.mutable_projection()->Swap(report.mutable_projection());
  }
  return std::make_shared<const Space>(pipeline.schema, std::move(fit));
}

absl::Status Predict(const Voters& voters, std::span<const uint32_t> asked, Voters::Without without, size_t fold,
                     const VoteGrid& grid, const Job& job, ScoreBatch score) {
  const size_t width = grid.size() * voters.examples().schema().target_count();
  return voters.ForEachBatch(asked, grid.ks.back(), without, width, job,
                             [&](std::span<const uint32_t> batch, const NeighborLists& lists) {
                               score(fold, batch, Predictions(voters, lists, grid));
                               return absl::OkStatus();
                             });
}

// With one space for all the folds, leaving one out is a single search of every point.
absl::Status LeaveEachOut(const Folds& folds, const Pipeline& pipeline, const VoteGrid& grid, const Job& job,
                          ScoreBatch score) {
  const Examples& examples = folds.examples();
  const Space& own = examples.snapshot().space();
  const auto predict = [&](const Voters& voters) {
    return Predict(voters, folds.scored(), Voters::Without::kItselfAndOffspring, 0, grid, job.Part(0.1, 1), score);
  };
  const bool is_own_space =
      !NeedsFit(own.schema()) && pipeline.steps.empty() &&
      ExactSchema(own.schema()).value()->spec().SerializeAsString() == pipeline.schema->spec().SerializeAsString();
  if (is_own_space) return predict(Voters(examples));
  KNN_ASSIGN_OR_RETURN(auto space, FitSpace(pipeline, examples, examples.All(), job.Part(0, 0.1)));
  return predict(Voters(examples, examples.All(), std::move(space), examples.size()));
}

}  // namespace

absl::StatusOr<Pipeline> Pipeline::Make(const Folds& folds, const v1::Metric& metric, v1::Scaling scaling,
                                        const ProjectionSteps& steps) {
  const Examples& examples = folds.examples();
  Pipeline pipeline{.schema = nullptr, .steps = steps};
  KNN_ASSIGN_OR_RETURN(pipeline.schema, ExactSchema(examples.schema(), metric, scaling));
  if (!steps.empty()) KNN_RETURN_IF_ERROR(CheckSteps(*pipeline.schema, steps));
  if (const absl::Status status = CheckSuits(examples.snapshot(), *pipeline.schema); !status.ok()) {
    return absl::FailedPreconditionError("the points do not suit the metric: " + std::string(status.message()));
  }
  const v1::Validation& validation = folds.validation();
  if (validation.shared_fit() && IsSupervised(steps)) {
    return Invalid("a shared fit would let the projection learn from the points that it is scored on; use folds");
  }
  // A projection goes over each cell once for every feature, and NCA for every point.
  const size_t features = examples.schema().feature_count();
  const bool has_nca = std::ranges::count(steps, v1::PROJECTION_METHOD_NCA, &v1::ProjectionStep::method) > 0;
  const size_t passes = has_nca ? examples.size() : steps.empty() ? 1 : features;
  const size_t cells = examples.size() * features;
  if (validation.leave_one_out() && !validation.shared_fit() &&
      cells > limits::kRefittedCells / folds.size() / passes && DependsOnFit(pipeline, examples.snapshot())) {
    return Error(absl::StatusCode::kFailedPrecondition,
                 "leaving one out would fit the transform {} times on {} cells, and the limit is {} in all; use folds, "
                 "or ask for a shared fit",
                 folds.size(), cells, limits::kRefittedCells / passes);
  }
  return pipeline;
}

absl::Status CrossValidate(const Folds& folds, const Pipeline& pipeline, const VoteGrid& grid, const Job& job,
                           ScoreBatch score) {
  const Examples& examples = folds.examples();
  const v1::Validation& validation = folds.validation();
  if (validation.leave_one_out() && (validation.shared_fit() || !DependsOnFit(pipeline, examples.snapshot()))) {
    return LeaveEachOut(folds, pipeline, grid, job, score);
  }
  const double fitting = pipeline.steps.empty() ? 0.2 : 0.8;
  for (size_t fold = 0; fold < folds.size(); ++fold) {
    KNN_RETURN_IF_ERROR(job.Advance(fold, folds.size()));
    const Job step = job.Step(fold, folds.size());
    const Examples::Numbers scored = folds.ScoredIn(fold);
    const Examples::Numbers voting = folds.VotingIn(fold);
    auto space = FitSpace(pipeline, examples, voting, step.Part(0, fitting));
    if (!space.ok()) return At(fmt::format("fold {}", fold + 1), space.status());
    const Voters voters(examples, voting, *std::move(space), scored.size());
    KNN_RETURN_IF_ERROR(Predict(voters, scored, Voters::Without::kNobody, fold, grid, step.Part(fitting, 1), score));
  }
  return absl::OkStatus();
}

}  // namespace knn
