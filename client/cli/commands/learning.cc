#include "client/cli/commands/learning.h"

#include <optional>

#include "absl/time/clock.h"
#include "client/cli/commands/calls.h"
#include "client/cli/commands/learning_reports.h"
#include "client/cli/commands/remedies.h"
#include "client/cli/files/output_file.h"
#include "client/cli/pictures/pictures.h"
#include "client/cli/spec/flag_values.h"
#include "client/cli/spec/learning_requests.h"
#include "client/cli/spec/settings.h"
#include "client/cli/text/json.h"
#include "client/cli/text/progress_bar.h"
#include "client/cli/text/result_writer.h"
#include "client/cpp/client.h"
#include "knn/v1/limits.h"

namespace knn::cli {
namespace {

using client::Client;
using client::ProgressSink;

constexpr size_t kUsualTop = 10;

// The client's timeout is for each message, so a call that keeps reporting its progress is ended here.
ProgressSink Moving(ProgressBar& bar, absl::Duration timeout) {
  return [&bar, timeout, deadline = absl::Now() + timeout](const v1::JobProgress& progress) {
    bar.Update(progress.done(), progress.stage());
    if (absl::Now() < deadline) return absl::OkStatus();
    return absl::DeadlineExceededError(Cat("the work took over the timeout of ", absl::FormatDuration(timeout)));
  };
}

template <typename Request, typename Result>
Result Ask(const Target& target, absl::StatusOr<Result> (Client::*call)(const Request&, const ProgressSink&) const,
           Request request) {
  request.set_collection(target.name);
  ProgressBar bar("starting");
  return Must((target.client.*call)(request, Moving(bar, target.timeout)));
}

void Print(const std::string& text) {
  Output output;
  output.Write(text + '\n');
  output.Flush();
}

template <typename Result>
void NoteWarnings(const Result& result) {
  for (const std::string& warning : result.warnings()) Note("note: " + warning);
}

// It is opened before the work, so that a bad path fails at once.
class Picture {
 public:
  Picture(const std::string& path, bool prints_result) {
    if (path == "-" && prints_result) Fail("standard output has the result; name a file for the picture");
    if (!path.empty()) file_.emplace(path, /*is_private=*/false).ReplaceOnly("<svg", "a picture");
  }

  bool is_wanted() const { return file_.has_value(); }
  void Save(const std::string& svg) {
    file_->Write(svg);
    file_->Commit();
    Note("drew " + file_->name());
  }

 private:
  std::optional<OutputFile> file_;
};

void Apply(const Target& target, const v1::ModelSettings& best, const LearningFlags& flags) {
  const v1::Fit before = Usable(target.client.GetCollection(target.name)).fit();
  v1::UpdateCollectionRequest request;
  request.set_collection(target.name);
  // A mahalanobis that was not named is the collection's own, and keeps any covariance that it was given.
  if (!best.metric().has_mahalanobis() || !flags.metric.name.empty()) *request.mutable_metric() = best.metric();
  request.set_scaling(best.scaling());
  request.set_default_k(best.k());
  *request.mutable_default_weighting() = best.weighting();
  const v1::Collection after = Must(target.client.UpdateCollection(request));
  Note(Cat("applied to ", target.name, ": ", ModelSentence(best)));
  NoteRefit(before, after.fit());
}

void PrintResampling(const v1::Resampling& result, const LearningFlags& flags) {
  Print(flags.json ? ResultJson(result) : ResamplingReport(result));
  NoteWarnings(result);
  Note("created " + result.destination());
}

}  // namespace

void Evaluate(const Target& target, const LearningFlags& flags) {
  v1::EvaluateRequest request = ParseEvaluate(flags);
  Picture picture(flags.picture, /*prints_result=*/true);
  if (picture.is_wanted()) {
    if (request.validation().task() == v1::TASK_REGRESS)
      Fail("--svg draws a confusion matrix, which regression has not");
    request.mutable_validation()->set_task(v1::TASK_CLASSIFY);
  }
  const v1::Evaluation result = Ask(target, &Client::Evaluate, request);
  const auto spec = [&] { return Usable(target.client.GetCollection(target.name)).spec(); };
  Print(flags.json ? ResultJson(result) : EvaluationReport(result, spec()));
  NoteWarnings(result);
  if (picture.is_wanted()) picture.Save(DrawConfusion(target.name, result));
}

void Tune(const Target& target, const LearningFlags& flags) {
  const v1::TuneRequest request = ParseTune(flags);
  const size_t usual_top = flags.json ? limits::kTunedCandidates : kUsualTop;
  const size_t top = flags.top.empty() ? usual_top : ParseCount("--top", flags.top, limits::kTunedCandidates);
  Picture picture(flags.picture, /*prints_result=*/true);
  // If an alias moves meanwhile, the settings still go to the collection that they were found for.
  Target own = target;
  own.name = Usable(target.client.GetCollection(target.name)).name();
  const v1::Tuning result = Ask(own, &Client::Tune, request);
  v1::Tuning listed = result;
  while (std::cmp_greater(listed.candidates_size(), top)) listed.mutable_candidates()->RemoveLast();
  Print(flags.json ? ResultJson(listed) : TuningReport(listed));
  NoteWarnings(result);
  const v1::ModelSettings& best = result.candidates(0).settings();
  Note(Cat("the best of ", result.candidates_size(), ": ", ModelSentence(best)));
  if (picture.is_wanted()) picture.Save(DrawScores(target.name, result));
  if (flags.apply) Apply(own, best, flags);
}

void Condense(const Target& target, const LearningFlags& flags) {
  PrintResampling(Ask(target, &Client::Condense, ParseCondense(flags)), flags);
}

void Edit(const Target& target, const LearningFlags& flags) {
  PrintResampling(Ask(target, &Client::Edit, ParseEdit(flags)), flags);
}

void Balance(const Target& target, const LearningFlags& flags) {
  PrintResampling(Ask(target, &Client::Balance, ParseBalance(flags)), flags);
}

void Project(const Target& target, const LearningFlags& flags) {
  const v1::ProjectionReport result = Ask(target, &Client::FitProjection, ParseProject(flags));
  if (flags.json || !flags.remove) Print(flags.json ? ResultJson(result) : ProjectionTables(result));
  Note(flags.remove ? "removed the projection of " + target.name
                    : Cat("projected ", target.name, " from ", Count(result.input_names_size(), "value"), " to ",
                          result.component_count(), ", learning from ", Count(result.point_count(), "point"),
                          "; its fit is now frozen"));
}

void Diagnose(const Target& target, const LearningFlags& flags) {
  const v1::Diagnosis result = Ask(target, &Client::Diagnose, v1::DiagnoseRequest());
  const std::vector<Remedy> remedies =
      RemediesFor(result, Usable(target.client.GetCollection(target.name)), target.server_flag);
  Print(flags.json ? DiagnosisJson(result, remedies) : DiagnosisReport(result, remedies));
}

void Fill(const Target& target, const LearningFlags& flags) {
  v1::FillLabelsRequest request = ParseFill(flags);
  request.set_collection(target.name);
  ResultWriter out({.csv = flags.output.csv, .json = flags.json, .raw = flags.output.raw});
  out.Header({"id", "prediction", "confidence"});
  const auto write = [&](const v1::PredictedLabels& predictions) {
    for (int i = 0; i < predictions.ids_size(); ++i) {
      out.Text(predictions.ids(i));
      predictions.labels(i).empty() ? out.Nothing() : out.Text(predictions.labels(i));
      out.Value(predictions.confidences(i));
      out.EndRow();
    }
  };
  v1::LabelFilling result;
  {
    ProgressBar bar("starting", /*prints_results=*/true);
    const auto take = [&](const v1::PredictedLabels& predictions) { return Caught([&] { write(predictions); }); };
    result = Must(target.client.FillLabels(request, take, Moving(bar, target.timeout)));
  }
  out.Finish();
  Note(Cat(
      Count(result.unlabeled_count(), "point"), " had no label; ",
      request.has_store_from() ? "stored " + Count(result.stored_count(), "label") : "none is stored without --store"));
}

void Plot(const Target& target, const LearningFlags& flags) {
  const v1::MapBoundaryRequest request = ParsePlot(flags);
  Picture picture(flags.picture, flags.json);
  const v1::BoundaryMap map = Ask(target, &Client::MapBoundary, request);
  if (flags.json) Print(ResultJson(map));
  picture.Save(DrawBoundary(target.name, map));
}

}  // namespace knn::cli
