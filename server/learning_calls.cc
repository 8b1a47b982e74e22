#include "server/learning_calls.h"

#include <utility>

#include "absl/cleanup/cleanup.h"
#include "core/data/allocator.h"
#include "core/data/status.h"
#include "core/learn/toolbox.h"
#include "core/parallel/spare_core.h"
#include "knn/v1/marks.h"
#include "server/loan.h"

namespace knn {
namespace {

// Whether the call measures with the collection's own fit, which must then have seen the writes so far.
bool UsesFit(std::string_view method) {
  return method != "Evaluate" && method != "Tune" && method != "FitProjection" && method != "MapBoundary";
}

// A change must not be unwound halfway, and stops by itself.
absl::Status Steadily(absl::FunctionRef<absl::Status()> change) {
  absl::Status status;
  RunUnlessCancelled(nullptr, [&] { status = change(); });
  return status;
}

absl::StatusOr<size_t> StoreLabels(Served& collection, const v1::PredictedLabels& predictions, double least) {
  v1::UpdatePointsRequest request;
  for (int i = 0; i < predictions.ids_size(); ++i) {
    if (predictions.labels(i).empty() || predictions.confidences(i) < least) continue;
    v1::PointUpdate& update = *request.add_updates();
    update.set_id(predictions.ids(i));
    update.set_label(predictions.labels(i));
    (*update.mutable_attributes())[marks::kPredicted].set_number(predictions.confidences(i));
  }
  if (request.updates().empty()) return 0;
  return collection.UpdateUnlabeled(request);
}

}  // namespace

absl::Status Learn(std::string_view method, Served& collection, Call& call, MemoryBudget& memory,
                   const Job::Report& report, Study study) {
  KNN_ASSIGN_OR_RETURN(const std::shared_ptr<const State> state, collection.Whole(UsesFit(method)));
  Loan loan(&memory, method, state->snapshot);
  KNN_RETURN_IF_ERROR(loan.status());
  const IsCancelled has_gone = call.is_cancelled;
  const IsCancelled& must_stop = call.is_cancelled = [&] { return has_gone() || loan.IsCalledIn(); };
  const absl::Cleanup end_loan = [&] { call.is_cancelled = has_gone; };
  report("starting", 0);
  absl::Status status = absl::CancelledError("the call was cancelled");
  RunSparingACore([&] {
    RunUnlessCancelled(must_stop, [&] { status = study({collection, *state, call}, Job(report, must_stop)); });
  });
  ReleaseFreeMemory();
  if (!absl::IsCancelled(status) || !loan.was_called_in()) return status;
  return absl::ResourceExhaustedError(
      "the call was stopped, as the server ran short of memory; raise --memory-limit, or learn from fewer "
      "points");
}

template <typename Request>
absl::StatusOr<v1::Resampling> Derive(Backend& backend, const Subject& source, const Request& request, const Job& job) {
  if (request.destination().empty()) return Invalid("the new collection has no name; set destination");
  KNN_RETURN_IF_ERROR(backend.CheckFree(request.destination()));
  const State& state = source.state;
  KNN_ASSIGN_OR_RETURN(Resampled made, Resample(state.snapshot, request, job.Part(0, 0.9)));
  KNN_RETURN_IF_ERROR(job.Part(0.9, 1, "storing").Advance(0, 1));
  Seed seed{.spec = std::move(made.spec),
            .fit = state.snapshot.space().fit(),
            .points = std::move(made.points),
            .next_id = state.next_id};
  KNN_RETURN_IF_ERROR(
      Steadily([&] { return backend.Create(request.destination(), std::move(seed), source.call).status(); }));
  made.report.set_destination(request.destination());
  return std::move(made.report);
}

template absl::StatusOr<v1::Resampling> Derive(Backend&, const Subject&, const v1::CondenseRequest&, const Job&);
template absl::StatusOr<v1::Resampling> Derive(Backend&, const Subject&, const v1::EditRequest&, const Job&);
template absl::StatusOr<v1::Resampling> Derive(Backend&, const Subject&, const v1::BalanceRequest&, const Job&);

absl::StatusOr<v1::ProjectionReport> SetProjection(const Subject& subject, const v1::FitProjectionRequest& request,
                                                   const Job& job) {
  if (request.steps().empty() != request.remove()) return Invalid("give either steps or remove");
  const Snapshot& snapshot = subject.state.snapshot;
  Projected projected;
  if (!request.remove()) {
    KNN_ASSIGN_OR_RETURN(projected, FitProjection(snapshot, request, job.Part(0, 0.8)));
  } else if (!snapshot.space().fit().has_projection()) {
    return absl::FailedPreconditionError("the collection has no projection");
  }
  KNN_RETURN_IF_ERROR(job.Part(0.8, 1, "rebuilding").Advance(0, 1));
  KNN_RETURN_IF_ERROR(Steadily([&] { return subject.collection.ReplaceFit(snapshot.schema(), projected.fit); }));
  return std::move(projected.report);
}

absl::StatusOr<v1::LabelFilling> FillLabels(const Subject& subject, const v1::FillLabelsRequest& request,
                                            const Job& job,
                                            absl::FunctionRef<bool(const v1::FillLabelsResponse&)> send) {
  if (!(request.store_from() >= 0 && request.store_from() <= 1)) {
    return Invalid("store_from is {}; expected 0 to 1", request.store_from());
  }
  v1::LabelFilling result;
  const auto take = [&](v1::PredictedLabels& predictions) -> absl::Status {
    result.set_unlabeled_count(result.unlabeled_count() + predictions.ids_size());
    if (request.has_store_from()) {
      KNN_ASSIGN_OR_RETURN(const size_t stored, StoreLabels(subject.collection, predictions, request.store_from()));
      result.set_stored_count(result.stored_count() + stored);
    }
    v1::FillLabelsResponse message;
    message.mutable_predictions()->Swap(&predictions);
    return send(message) ? absl::OkStatus() : absl::CancelledError("the call was cancelled");
  };
  KNN_RETURN_IF_ERROR(PredictLabels(subject.state.snapshot, request, job, take));
  return result;
}

}  // namespace knn
