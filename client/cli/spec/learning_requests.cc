#include "client/cli/spec/learning_requests.h"

#include <limits>
#include <utility>

#include "client/cli/files/csv_splitter.h"
#include "client/cli/spec/choices.h"
#include "client/cli/spec/flag_values.h"
#include "client/cli/spec/metric_flags.h"
#include "client/cli/spec/settings.h"
#include "client/cli/text/message.h"
#include "knn/v1/limits.h"

namespace knn::cli {
namespace {

// The default if the flag was not given.
template <typename Enum>
Enum Choice(const char* flag, const std::string& word) {
  return static_cast<Enum>(word.empty() ? 0 : ParseChoice(flag, word, google::protobuf::GetEnumDescriptor<Enum>()));
}

std::vector<std::string> Items(const char* flag, const std::string& list) {
  std::vector<std::string> items = list.empty() ? std::vector<std::string>() : SplitList(flag, list);
  for (const std::string& item : items) {
    if (item.empty()) Fail(flag, " is ", Quoted(list), ", which has an empty item");
  }
  return items;
}

template <typename Request>
void AddKs(const LearningFlags& flags, Request& request) {
  for (const std::string& k : Items("--k", flags.vote.k)) request.add_ks(ParseCount("--k", k, limits::kMaxK));
}

v1::Validation ParseValidation(const LearningFlags& all) {
  const ValidationFlags& flags = all.validation;
  if ((flags.folds.empty() ? 0 : 1) + (flags.leave_one_out ? 1 : 0) + (flags.fold_attribute.empty() ? 0 : 1) > 1) {
    Fail("give only one of --folds, --leave-one-out and --fold-attribute");
  }
  if (flags.shared_fit && !flags.leave_one_out) Fail("--shared-fit goes only with --leave-one-out");
  v1::Validation validation;
  validation.set_task(Choice<v1::Task>("--task", flags.task));
  if (!flags.folds.empty()) validation.set_folds(ParseCount("--folds", flags.folds, limits::kFolds));
  if (flags.leave_one_out) validation.set_leave_one_out(true);
  if (!flags.fold_attribute.empty()) validation.set_fold_attribute(flags.fold_attribute);
  validation.set_seed(ParseSeed(all.seed));
  validation.set_shared_fit(flags.shared_fit);
  validation.set_tie_break(Choice<v1::TieBreak>("--tie-break", flags.tie_break));
  return validation;
}

void ParseSteps(const std::vector<std::string>& words, google::protobuf::RepeatedPtrField<v1::ProjectionStep>* steps) {
  for (const std::string& word : words) {
    const size_t equals = word.find('=');
    const std::string method = word.substr(0, equals);
    v1::ProjectionStep& step = *steps->Add();
    step.set_method(
        static_cast<v1::ProjectionMethod>(ParseChoice("a step", method, v1::ProjectionMethod_descriptor())));
    if (equals == std::string::npos) continue;
    step.set_components(ParseCount("the N of " + method, word.substr(equals + 1), limits::kDimensions));
  }
}

}  // namespace

v1::EvaluateRequest ParseEvaluate(const LearningFlags& flags) {
  v1::EvaluateRequest request;
  *request.mutable_validation() = ParseValidation(flags);
  v1::ModelSettings& settings = *request.mutable_settings();
  settings.set_k(ParseK(flags.vote));
  ParseWeighting(flags.vote, settings.mutable_weighting());
  ApplyMetric(flags.metric, settings.mutable_metric());
  settings.set_scaling(Choice<v1::Scaling>("--scale", flags.scale));
  ParseSteps(flags.steps, request.mutable_projection());
  return request;
}

v1::TuneRequest ParseTune(const LearningFlags& flags) {
  v1::TuneRequest request;
  *request.mutable_validation() = ParseValidation(flags);
  request.set_score(Choice<v1::Score>("--score", flags.score));
  AddKs(flags, request);
  // A sigma or a power goes to the item that takes one.
  VoteFlags vote = flags.vote;
  for (const std::string& name : Items("--weights", flags.vote.weights)) {
    v1::Weighting& weighting = *request.add_weightings();
    ParseChoice("--weights", name, &weighting);
    if (weighting.has_gaussian())
      ParseWeighting({.k = "", .weights = name, .sigma = std::exchange(vote.sigma, "")}, &weighting);
  }
  if (!vote.sigma.empty()) Fail("--sigma goes only with gaussian among --weights");
  std::string power = flags.metric.p;
  for (const std::string& name : Items("--metric", flags.metric.name)) {
    MetricFlags metric;
    metric.name = name;
    if (NamedMetric(metric).has_minkowski()) metric.p = std::exchange(power, "");
    ApplyMetric(metric, request.add_metrics());
  }
  if (!power.empty()) Fail("--p goes only with minkowski among --metric");
  for (const std::string& name : Items("--scale", flags.scale))
    request.add_scalings(Choice<v1::Scaling>("--scale", name));
  return request;
}

v1::CondenseRequest ParseCondense(const LearningFlags& flags) {
  v1::CondenseRequest request;
  request.set_destination(flags.destination);
  request.set_seed(ParseSeed(flags.seed));
  return request;
}

v1::EditRequest ParseEdit(const LearningFlags& flags) {
  v1::EditRequest request;
  request.set_destination(flags.destination);
  request.set_k(ParseK(flags.vote));
  return request;
}

v1::BalanceRequest ParseBalance(const LearningFlags& flags) {
  v1::BalanceRequest request;
  request.set_destination(flags.destination);
  request.set_method(Choice<v1::BalanceMethod>("--method", flags.method));
  if (!flags.class_size.empty()) {
    request.set_class_size(ParseCount("--class-size", flags.class_size, std::numeric_limits<uint32_t>::max()));
  }
  request.set_k(ParseK(flags.vote));
  request.set_seed(ParseSeed(flags.seed));
  return request;
}

v1::FitProjectionRequest ParseProject(const LearningFlags& flags) {
  if (flags.steps.empty() != flags.remove) Fail("give either the steps, such as pca=2, or --remove");
  v1::FitProjectionRequest request;
  ParseSteps(flags.steps, request.mutable_steps());
  request.set_remove(flags.remove);
  return request;
}

v1::FillLabelsRequest ParseFill(const LearningFlags& flags) {
  v1::FillLabelsRequest request;
  request.set_k(ParseK(flags.vote));
  ParseWeighting(flags.vote, request.mutable_weighting());
  if (flags.store.empty()) return request;
  const double least = ParseNumber(flags.store).value_or(-1);
  if (least < 0 || least > 1) Fail("--store is ", Quoted(flags.store), ", but must be a confidence from 0 to 1");
  request.set_store_from(least);
  return request;
}

v1::MapBoundaryRequest ParsePlot(const LearningFlags& flags) {
  if (flags.x.empty() != flags.y.empty()) Fail("give both --x and --y, or neither");
  v1::MapBoundaryRequest request;
  if (!flags.x.empty()) {
    request.add_columns(flags.x);
    request.add_columns(flags.y);
  }
  AddKs(flags, request);
  ParseWeighting(flags.vote, request.mutable_weighting());
  if (!flags.resolution.empty()) {
    request.set_resolution(ParseCount("--resolution", flags.resolution, limits::kBoundaryResolution));
  }
  return request;
}

std::string DescribeSteps(const google::protobuf::RepeatedPtrField<v1::ProjectionStep>& steps) {
  std::string text;
  for (const v1::ProjectionStep& step : steps) {
    text += Cat(text.empty() ? "" : " ", ChoiceName(v1::ProjectionMethod_descriptor(), step.method()),
                step.components() == 0 ? "" : Cat("=", step.components()));
  }
  return text;
}

std::vector<std::string> DescribeModel(const v1::ModelSettings& settings) {
  return {Cat(settings.k()), DescribeWeighting(settings.weighting()), DescribeMetric(settings.metric()),
          ChoiceName(v1::Scaling_descriptor(), settings.scaling())};
}

std::string ModelSentence(const v1::ModelSettings& settings) {
  const std::vector<std::string> words = DescribeModel(settings);
  return Cat("k = ", words[0], ", ", words[1], " weights, ", words[2], ", ",
             settings.scaling() == v1::SCALING_NONE ? "no" : words[3], " scaling");
}

}  // namespace knn::cli
