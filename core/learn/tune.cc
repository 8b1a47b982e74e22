// Tune: a grid of settings, ranked.
#include <algorithm>
#include <cmath>
#include <limits>
#include <set>
#include <utility>

#include "core/data/status.h"
#include "core/features/metric_spec.h"
#include "core/features/spec.h"
#include "core/learn/cross_validation.h"
#include "core/learn/scorecard.h"
#include "core/learn/toolbox.h"
#include "core/parallel/parallel_for.h"
#include "knn/v1/limits.h"

namespace knn {
namespace {

// Up to here the usual grid has every odd k. Beyond, neighbouring ones score alike, and each is this much larger.
constexpr uint32_t kDenseKs = 15;
constexpr double kThinning = 1.3;

std::vector<uint32_t> UsualKs(const Folds& folds) {
  const auto root = static_cast<size_t>(std::sqrt(static_cast<double>(folds.scored().size())));
  const auto most = static_cast<uint32_t>((std::min({root, folds.fewest_voters(), limits::kMaxK}) - 1) | 1);
  std::vector<uint32_t> ks;
  for (uint32_t k = 1; k < most; k = k < kDenseKs ? k + 2 : static_cast<uint32_t>(k * kThinning) | 1) ks.push_back(k);
  if (!ks.empty() && ks.back() > kDenseKs && most < 1.1 * ks.back()) ks.pop_back();
  ks.push_back(most);
  return ks;
}

std::vector<v1::Weighting> UsualWeightings() {
  std::vector<v1::Weighting> weightings(4);
  weightings[0].mutable_uniform();
  weightings[1].mutable_inverse();
  weightings[2].mutable_inverse_square();
  weightings[3].mutable_gaussian();
  return weightings;
}

// The collection's own comes first, so that it wins a tie.
std::vector<v1::Metric> UsualMetrics(const v1::CollectionSpec& spec) {
  std::vector<v1::Metric> metrics = {spec.metric()};
  if (CanScale(spec)) {
    metrics.emplace_back().mutable_euclidean();
    metrics.emplace_back().mutable_manhattan();
  }
  if (spec.has_sparse()) metrics.emplace_back().mutable_euclidean();
  if (spec.has_vector() || spec.has_sparse() || spec.has_tokens()) metrics.emplace_back().mutable_cosine();
  if (spec.has_bits()) metrics.emplace_back().mutable_hamming();
  if (spec.has_bits() || spec.has_sparse() || spec.has_tokens()) metrics.emplace_back().mutable_jaccard();
  return metrics;
}

std::vector<int> UsualScalings(const Space& space) {
  const v1::CollectionSpec& spec = space.schema().spec();
  // Another scaling could not be applied without replacing the fit, or the projection that froze it.
  if (space.fit().frozen()) return {spec.scaling()};
  if (!spec.has_table()) return {spec.scaling(), v1::SCALING_NONE, v1::SCALING_Z_SCORE};
  return {spec.scaling(), v1::SCALING_Z_SCORE, v1::SCALING_MIN_MAX, v1::SCALING_ROBUST, v1::SCALING_NONE};
}

// One search in each fold, and the settings that read it.
struct Trial {
  Pipeline pipeline;
  VoteGrid grid;
};

// Dot takes only uniform weights. It is spared the others, unless that would leave it none.
absl::StatusOr<std::vector<v1::Weighting>> WeightingsFor(const v1::TuneRequest& request, const v1::Metric& metric) {
  std::vector<v1::Weighting> weightings = UsualWeightings();
  if (!request.weightings().empty()) weightings.assign(request.weightings().begin(), request.weightings().end());
  const auto is_uneven = [](const v1::Weighting& weighting) { return !weighting.has_uniform(); };
  if (metric.has_dot() && !std::ranges::all_of(weightings, is_uneven)) std::erase_if(weightings, is_uneven);
  for (const v1::Weighting& weighting : weightings) {
    if (weighting.kind_case() == v1::Weighting::KIND_NOT_SET) return Invalid("one of the weightings is empty");
    KNN_RETURN_IF_ERROR(CheckWeighting(weighting, metric));
  }
  return weightings;
}

absl::StatusOr<std::vector<Trial>> PlanTrials(const Folds& folds, const v1::TuneRequest& request) {
  KNN_RETURN_IF_ERROR(CheckCount("the number of weightings", request.weightings_size(), limits::kTunedWeightings));
  KNN_RETURN_IF_ERROR(CheckCount("the number of metrics", request.metrics_size(), limits::kTunedMetrics));
  KNN_RETURN_IF_ERROR(CheckCount("the number of scalings", request.scalings_size(), v1::Scaling_ARRAYSIZE));
  KNN_ASSIGN_OR_RETURN(std::vector<uint32_t> ks, ReadKs(request.ks(), limits::kTunedKs));
  if (ks.empty()) ks = UsualKs(folds);
  KNN_RETURN_IF_ERROR(folds.CheckK(ks.back()));
  const Space& space = folds.examples().snapshot().space();
  std::vector<v1::Metric> metrics = UsualMetrics(space.schema().spec());
  if (!request.metrics().empty()) metrics.assign(request.metrics().begin(), request.metrics().end());
  std::vector<int> scalings = UsualScalings(space);
  if (!request.scalings().empty()) scalings.assign(request.scalings().begin(), request.scalings().end());

  std::vector<Trial> trials;
  std::set<std::string> seen;
  size_t candidates = 0;
  for (const v1::Metric& metric : metrics) {
    KNN_ASSIGN_OR_RETURN(const auto schema, ExactSchema(space.schema(), metric));
    VoteGrid grid{.ks = ks, .weightings = {}, .tie_break = request.validation().tie_break()};
    KNN_ASSIGN_OR_RETURN(grid.weightings, WeightingsFor(request, schema->spec().metric()));
    for (const int scaling : CanScale(schema->spec()) ? scalings : std::vector<int>{v1::SCALING_NONE}) {
      KNN_ASSIGN_OR_RETURN(Pipeline pipeline, Pipeline::Make(folds, metric, static_cast<v1::Scaling>(scaling),
                                                             space.fit().projection().steps()));
      if (!seen.insert(pipeline.schema->spec().SerializeAsString()).second) continue;
      trials.push_back({std::move(pipeline), grid});
      candidates += grid.size();
    }
  }
  KNN_RETURN_IF_ERROR(CheckCount("the number of combinations", candidates, limits::kTunedCandidates));
  return trials;
}

absl::StatusOr<v1::Score> ChooseScore(v1::Score asked, bool classifies) {
  if (!v1::Score_IsValid(asked)) return Invalid("score {} is unknown", static_cast<int>(asked));
  if (asked == v1::SCORE_UNSPECIFIED) return classifies ? v1::SCORE_ACCURACY : v1::SCORE_RMSE;
  if (classifies == (asked < v1::SCORE_RMSE)) return asked;
  return Invalid("{} does not score {}; choose another score or task", v1::Score_Name(asked),
                 classifies ? "labels" : "targets");
}

double ValueOf(const v1::Scores& scores, v1::Score score) {
  switch (score) {
    case v1::SCORE_BALANCED_ACCURACY:
      return scores.balanced_accuracy();
    case v1::SCORE_MACRO_F1:
      return scores.macro_f1();
    case v1::SCORE_RMSE:
      return scores.rmse();
    case v1::SCORE_MAE:
      return scores.mae();
    case v1::SCORE_R2:
      return scores.r2();
    default:
      return scores.accuracy();
  }
}

absl::Status RunTrial(const Folds& folds, const Trial& trial, const Job& job, v1::Tuning& out) {
  const VoteGrid& grid = trial.grid;
  std::vector<Scorecard> cards(grid.size(), Scorecard(folds.examples()));
  const auto score = [&](size_t /*fold*/, std::span<const uint32_t> scored, const Predictions& predictions) {
    ParallelFor(cards.size(), 1 + 16'384 / scored.size(), [&](size_t begin, size_t end) {
      for (size_t setting = begin; setting < end; ++setting) cards[setting].Add(scored, predictions, setting);
    });
  };
  KNN_RETURN_IF_ERROR(CrossValidate(folds, trial.pipeline, grid, job, score));
  v1::Metric metric = trial.pipeline.schema->spec().metric();
  if (metric.has_mahalanobis()) metric.mutable_mahalanobis()->clear_covariance();
  for (size_t setting = 0; setting < cards.size(); ++setting) {
    v1::Candidate& candidate = *out.add_candidates();
    v1::ModelSettings& settings = *candidate.mutable_settings();
    settings.set_k(grid.ks[setting % grid.ks.size()]);
    *settings.mutable_weighting() = grid.weightings[setting / grid.ks.size()];
    *settings.mutable_metric() = metric;
    settings.set_scaling(trial.pipeline.schema->spec().scaling());
    *candidate.mutable_scores() = cards[setting].Overall();
    candidate.set_score(ValueOf(candidate.scores(), out.score()));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<v1::Tuning> Tune(const Snapshot& snapshot, const v1::TuneRequest& request, const Job& job) {
  KNN_ASSIGN_OR_RETURN(const Examples examples, ExamplesFor(snapshot, request.validation()));
  KNN_ASSIGN_OR_RETURN(const Folds folds, Folds::Split(examples, request.validation()));
  const bool classifies = examples.eligible() == Eligible::kLabeled;
  KNN_ASSIGN_OR_RETURN(const v1::Score score, ChooseScore(request.score(), classifies));
  KNN_ASSIGN_OR_RETURN(const std::vector<Trial> trials, PlanTrials(folds, request));
  v1::Tuning out;
  out.set_score(score);
  for (size_t i = 0; i < trials.size(); ++i) {
    KNN_RETURN_IF_ERROR(RunTrial(folds, trials[i], job.Step(i, trials.size(), "tuning"), out));
  }
  // Errors leave abstentions out, so a setting must not win by abstaining.
  const auto cost = [&](const v1::Candidate* candidate) {
    const bool is_error = score == v1::SCORE_RMSE || score == v1::SCORE_MAE;
    return std::pair(classifies ? 0 : candidate->scores().abstained_count(),
                     is_error ? candidate->score() : -candidate->score());
  };
  auto& candidates = *out.mutable_candidates();
  std::stable_sort(candidates.pointer_begin(), candidates.pointer_end(),
                   [&](const v1::Candidate* a, const v1::Candidate* b) { return cost(a) < cost(b); });
  for (std::string& warning : folds.Warnings(candidates[0].settings().k())) out.add_warnings(std::move(warning));
  return out;
}

}  // namespace knn
