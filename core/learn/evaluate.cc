// Evaluate: one setting, in detail.
#include <map>
#include <utility>

#include "core/data/status.h"
#include "core/features/spec.h"
#include "core/learn/cross_validation.h"
#include "core/learn/scorecard.h"
#include "core/learn/toolbox.h"

namespace knn {

absl::StatusOr<v1::Evaluation> Evaluate(const Snapshot& snapshot, const v1::EvaluateRequest& request, const Job& job) {
  KNN_ASSIGN_OR_RETURN(const Examples examples, ExamplesFor(snapshot, request.validation()));
  KNN_ASSIGN_OR_RETURN(const Folds folds, Folds::Split(examples, request.validation()));
  const v1::ModelSettings& asked = request.settings();
  const ProjectionSteps& steps =
      request.projection().empty() ? snapshot.space().fit().projection().steps() : request.projection();
  KNN_ASSIGN_OR_RETURN(const Pipeline pipeline, Pipeline::Make(folds, asked.metric(), asked.scaling(), steps));
  const v1::CollectionSpec& own = snapshot.schema().spec();
  const v1::CollectionSpec& spec = pipeline.schema->spec();
  KNN_ASSIGN_OR_RETURN(const uint32_t k, ChooseK(asked.k(), own.default_k()));
  KNN_RETURN_IF_ERROR(folds.CheckK(k));
  KNN_ASSIGN_OR_RETURN(const v1::Weighting weighting,
                       ChooseWeighting(asked.weighting(), own.default_weighting(), spec.metric()));

  const bool classifies = examples.eligible() == Eligible::kLabeled;
  Scorecard overall(examples);
  std::vector<Scorecard> by_fold(request.validation().leave_one_out() ? 0 : folds.size(), overall);
  std::map<std::pair<uint32_t, uint32_t>, uint32_t> confusion;
  const auto score = [&](size_t fold, std::span<const uint32_t> scored, const Predictions& predictions) {
    overall.Add(scored, predictions, 0);
    if (!by_fold.empty()) by_fold[fold].Add(scored, predictions, 0);
    for (size_t query = 0; classifies && query < scored.size(); ++query) {
      const uint32_t predicted = predictions.class_of(0, query);
      if (predicted != Examples::kNone) ++confusion[{examples.class_of(scored[query]), predicted}];
    }
  };
  const VoteGrid grid{.ks = {k}, .weightings = {weighting}, .tie_break = request.validation().tie_break()};
  KNN_RETURN_IF_ERROR(CrossValidate(folds, pipeline, grid, job.Part(0, 1, "evaluating"), score));

  v1::Evaluation out;
  v1::ModelSettings& settings = *out.mutable_settings();
  settings.set_k(k);
  *settings.mutable_weighting() = weighting;
  *settings.mutable_metric() = spec.metric();
  settings.set_scaling(spec.scaling());
  *out.mutable_projection() = steps;
  *out.mutable_scores() = overall.Overall();
  for (const Scorecard& fold : by_fold) *out.add_folds() = fold.Overall();
  for (uint32_t i = 0; classifies && i < examples.labels().size(); ++i) *out.add_classes() = overall.OfClass(i);
  for (size_t i = 0; !classifies && i < snapshot.schema().target_count(); ++i) *out.add_targets() = overall.OfTarget(i);
  for (const auto& [classes, count] : confusion) {
    v1::Confusion& cell = *out.add_confusion();
    cell.set_actual(classes.first);
    cell.set_predicted(classes.second);
    cell.set_count(count);
  }
  for (std::string& warning : folds.Warnings(k)) out.add_warnings(std::move(warning));
  return out;
}

}  // namespace knn
