#include "server/learning_service.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "core/data/allocator.h"
#include "core/data/status.h"
#include "core/learn/toolbox.h"
#include "core/parallel/spare_core.h"
#include "knn/v1/learning_service.grpc.pb.h"
#include "knn/v1/limits.h"
#include "knn/v1/marks.h"
#include "server/loan.h"

namespace knn {
namespace {

using Clock = std::chrono::steady_clock;
using grpc::ServerContext;
using grpc::ServerWriter;

constexpr std::chrono::milliseconds kProgressInterval{100};

// The state once the writes so far are in the fit, for work that measures with it.
absl::StatusOr<std::shared_ptr<const State>> FittedState(Collection& collection, const Job& job) {
  if (collection.state()->has_stale_fit()) KNN_RETURN_IF_ERROR(collection.Wait([&] { return job.is_cancelled(); }));
  return collection.state();
}

template <typename Request>
absl::StatusOr<v1::Resampling> Derive(Catalog& catalog, Collection& source, const Request& request, const Job& job) {
  if (request.destination().empty()) return Invalid("the new collection has no name; set destination");
  KNN_RETURN_IF_ERROR(catalog.CheckFree(request.destination()));
  KNN_ASSIGN_OR_RETURN(const std::shared_ptr<const State> state, FittedState(source, job));
  KNN_ASSIGN_OR_RETURN(Resampled made, Resample(state->snapshot, request, job.Part(0, 0.9)));
  KNN_RETURN_IF_ERROR(job.Part(0.9, 1, "storing").Advance(0, 1));
  Seed seed{.spec = std::move(made.spec),
            .fit = state->snapshot.space().fit(),
            .points = std::move(made.points),
            .next_id = state->next_id};
  // The catalogue must not be unwound halfway, and stops by itself.
  absl::Status created;
  RunUnlessCancelled(nullptr, [&] {
    created = catalog.Create(request.destination(), std::move(seed), [&] { return job.is_cancelled(); }).status();
  });
  KNN_RETURN_IF_ERROR(created);
  made.report.set_destination(request.destination());
  return std::move(made.report);
}

absl::StatusOr<v1::ProjectionReport> SetProjection(Collection& collection, const v1::FitProjectionRequest& request,
                                                   const Job& job) {
  if (request.steps().empty() != request.remove()) return Invalid("give either steps or remove");
  const std::shared_ptr<const Snapshot> snapshot = collection.snapshot();
  Projected projected;
  if (!request.remove()) {
    KNN_ASSIGN_OR_RETURN(projected, FitProjection(*snapshot, request, job.Part(0, 0.8)));
  } else if (!snapshot->space().fit().has_projection()) {
    return absl::FailedPreconditionError("the collection has no projection");
  }
  KNN_RETURN_IF_ERROR(job.Part(0.8, 1, "rebuilding").Advance(0, 1));
  KNN_RETURN_IF_ERROR(collection.ReplaceFit(snapshot->schema(), projected.fit, [&] { return job.is_cancelled(); }));
  return std::move(projected.report);
}

absl::StatusOr<size_t> StoreLabels(Collection& collection, const v1::PredictedLabels& predictions, double least,
                                   const Job& job) {
  v1::UpdatePointsRequest request;
  for (int i = 0; i < predictions.ids_size(); ++i) {
    if (predictions.labels(i).empty() || predictions.confidences(i) < least) continue;
    v1::PointUpdate& update = *request.add_updates();
    update.set_id(predictions.ids(i));
    update.set_label(predictions.labels(i));
    (*update.mutable_attributes())[marks::kPredicted].set_number(predictions.confidences(i));
  }
  if (request.updates().empty()) return 0;
  return collection.UpdateUnlabeled(request, [&] { return job.is_cancelled(); });
}

absl::StatusOr<v1::LabelFilling> Fill(Collection& collection, const v1::FillLabelsRequest& request, const Job& job,
                                      absl::FunctionRef<bool(const v1::FillLabelsResponse&)> send) {
  if (!(request.store_from() >= 0 && request.store_from() <= 1)) {
    return Invalid("store_from is {}; expected 0 to 1", request.store_from());
  }
  KNN_ASSIGN_OR_RETURN(const std::shared_ptr<const State> state, FittedState(collection, job));
  v1::LabelFilling result;
  const auto take = [&](v1::PredictedLabels& predictions) -> absl::Status {
    result.set_unlabeled_count(result.unlabeled_count() + predictions.ids_size());
    if (request.has_store_from()) {
      KNN_ASSIGN_OR_RETURN(const size_t stored, StoreLabels(collection, predictions, request.store_from(), job));
      result.set_stored_count(result.stored_count() + stored);
    }
    v1::FillLabelsResponse message;
    message.mutable_predictions()->Swap(&predictions);
    return send(message) ? absl::OkStatus() : absl::CancelledError("the call was cancelled");
  };
  KNN_RETURN_IF_ERROR(PredictLabels(state->snapshot, request, job, take));
  return result;
}

class Learning final : public v1::LearningService::Service {
 public:
  explicit Learning(Dispatcher dispatcher) : dispatcher_(dispatcher) {}

  grpc::Status Evaluate(ServerContext* context, const v1::EvaluateRequest* request,
                        ServerWriter<v1::EvaluateResponse>* stream) override {
    return Run("Evaluate", context, request->collection(), *stream,
               [&](Collection& found, const Job& job) { return knn::Evaluate(*found.snapshot(), *request, job); });
  }

  grpc::Status Tune(ServerContext* context, const v1::TuneRequest* request,
                    ServerWriter<v1::TuneResponse>* stream) override {
    return Run("Tune", context, request->collection(), *stream,
               [&](Collection& found, const Job& job) { return knn::Tune(*found.snapshot(), *request, job); });
  }

  grpc::Status Condense(ServerContext* context, const v1::CondenseRequest* request,
                        ServerWriter<v1::CondenseResponse>* stream) override {
    return RunDerive("Condense", context, *request, *stream);
  }

  grpc::Status Edit(ServerContext* context, const v1::EditRequest* request,
                    ServerWriter<v1::EditResponse>* stream) override {
    return RunDerive("Edit", context, *request, *stream);
  }

  grpc::Status Balance(ServerContext* context, const v1::BalanceRequest* request,
                       ServerWriter<v1::BalanceResponse>* stream) override {
    return RunDerive("Balance", context, *request, *stream);
  }

  grpc::Status FitProjection(ServerContext* context, const v1::FitProjectionRequest* request,
                             ServerWriter<v1::FitProjectionResponse>* stream) override {
    return Run("FitProjection", context, request->collection(), *stream,
               [&](Collection& found, const Job& job) { return SetProjection(found, *request, job); });
  }

  grpc::Status Diagnose(ServerContext* context, const v1::DiagnoseRequest* request,
                        ServerWriter<v1::DiagnoseResponse>* stream) override {
    return Run("Diagnose", context, request->collection(), *stream,
               [&](Collection& found, const Job& job) -> absl::StatusOr<v1::Diagnosis> {
                 KNN_ASSIGN_OR_RETURN(const std::shared_ptr<const State> state, FittedState(found, job));
                 return knn::Diagnose(state->snapshot, job);
               });
  }

  grpc::Status FillLabels(ServerContext* context, const v1::FillLabelsRequest* request,
                          ServerWriter<v1::FillLabelsResponse>* stream) override {
    return dispatcher_.Stream("FillLabels", context, [&](Seat& seat) {
      const auto send = [&](const v1::FillLabelsResponse& message) { return seat.Write(*stream, message); };
      return RunIn(seat, "FillLabels", context, request->collection(), *stream,
                   [&](Collection& found, const Job& job) { return Fill(found, *request, job, send); });
    });
  }

  grpc::Status MapBoundary(ServerContext* context, const v1::MapBoundaryRequest* request,
                           ServerWriter<v1::MapBoundaryResponse>* stream) override {
    return Run("MapBoundary", context, request->collection(), *stream,
               [&](Collection& found, const Job& job) { return knn::MapBoundary(*found.snapshot(), *request, job); });
  }

 private:
  using Seat = SeatTable::Seat;
  using Send = absl::FunctionRef<void(const v1::JobProgress&)>;
  using Work = absl::FunctionRef<absl::Status(Collection&, const Job&)>;

  template <typename Request, typename Response>
  grpc::Status RunDerive(std::string_view method, ServerContext* context, const Request& request,
                         ServerWriter<Response>& stream) {
    return Run(method, context, request.collection(), stream,
               [&](Collection& found, const Job& job) { return Derive(dispatcher_.catalog(), found, request, job); });
  }

  // `work(collection, job)` returns the result.
  template <typename Response, typename Function>
  grpc::Status Run(std::string_view method, ServerContext* context, const std::string& name,
                   ServerWriter<Response>& stream, Function work) {
    return dispatcher_.Stream(method, context,
                              [&](Seat& seat) { return RunIn(seat, method, context, name, stream, work); });
  }

  template <typename Response, typename Function>
  grpc::Status RunIn(Seat& seat, std::string_view method, ServerContext* context, const std::string& name,
                     ServerWriter<Response>& stream, Function work) {
    Response message;
    const auto send = [&](const v1::JobProgress& progress) {
      *message.mutable_progress() = progress;
      seat.Write(stream, message);  // The job hears of a client that has gone when it next asks.
    };
    return Serve(method, context, name, send, [&](Collection& found, const Job& job) -> absl::Status {
      KNN_ASSIGN_OR_RETURN(auto result, work(found, job));
      message.mutable_result()->Swap(&result);
      return seat.Write(stream, message) ? absl::OkStatus() : absl::CancelledError("the call was cancelled");
    });
  }

  grpc::Status Serve(std::string_view method, ServerContext* context, const std::string& name, Send send, Work work) {
    return dispatcher_.CallOn(
        method, context, name, [&](Collection& found, const IsCancelled& is_cancelled) -> absl::Status {
          const size_t others = running_++;
          const absl::Cleanup leave = [&] { --running_; };
          if (others >= limits::kLearningCalls) {
            return Error(absl::StatusCode::kResourceExhausted, "{} learning calls are running, the limit",
                         limits::kLearningCalls);
          }
          Loan loan(&dispatcher_.admission().memory(), method, *found.snapshot());
          KNN_RETURN_IF_ERROR(loan.status());
          const IsCancelled must_stop = [&] { return is_cancelled() || loan.IsCalledIn(); };
          Clock::time_point due;
          v1::JobProgress progress;
          const auto report = [&](const std::string& stage, double done) {
            if (Clock::now() < due) return;
            progress.set_stage(stage);
            progress.set_done(std::max(done, progress.done()));
            send(progress);
            due = Clock::now() + kProgressInterval;
          };
          report("starting", 0);
          absl::Status status = absl::CancelledError("the call was cancelled");
          RunSparingACore(
              [&] { RunUnlessCancelled(must_stop, [&] { status = work(found, Job(report, must_stop)); }); });
          ReleaseFreeMemory();
          if (!absl::IsCancelled(status) || !loan.was_called_in()) return status;
          return absl::ResourceExhaustedError(
              "the call was stopped, as the server ran short of memory; raise --memory-limit, or learn from fewer "
              "points");
        });
  }

  Dispatcher dispatcher_;
  std::atomic<size_t> running_ = 0;  // It is capped, as each call may hold a copy of its collection.
};

}  // namespace

std::shared_ptr<grpc::Service> MakeLearningService(Dispatcher dispatcher) {
  return std::make_shared<Learning>(dispatcher);
}

}  // namespace knn
