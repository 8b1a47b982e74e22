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

// What a learning call works on.
struct Subject {
  Served& collection;
  const State& state;
  Call& call;
};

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

absl::StatusOr<v1::LabelFilling> Fill(const Subject& subject, const v1::FillLabelsRequest& request, const Job& job,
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

class Learning final : public v1::LearningService::Service {
 public:
  explicit Learning(Dispatcher dispatcher) : dispatcher_(dispatcher) {}

  grpc::Status Evaluate(ServerContext* context, const v1::EvaluateRequest* request,
                        ServerWriter<v1::EvaluateResponse>* stream) override {
    return Run("Evaluate", context, request->collection(), *stream, [&](const Subject& found, const Job& job) {
      return knn::Evaluate(found.state.snapshot, *request, job);
    });
  }

  grpc::Status Tune(ServerContext* context, const v1::TuneRequest* request,
                    ServerWriter<v1::TuneResponse>* stream) override {
    return Run("Tune", context, request->collection(), *stream,
               [&](const Subject& found, const Job& job) { return knn::Tune(found.state.snapshot, *request, job); });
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
               [&](const Subject& found, const Job& job) { return SetProjection(found, *request, job); });
  }

  grpc::Status Diagnose(ServerContext* context, const v1::DiagnoseRequest* request,
                        ServerWriter<v1::DiagnoseResponse>* stream) override {
    return Run("Diagnose", context, request->collection(), *stream,
               [&](const Subject& found, const Job& job) { return knn::Diagnose(found.state.snapshot, job); });
  }

  grpc::Status FillLabels(ServerContext* context, const v1::FillLabelsRequest* request,
                          ServerWriter<v1::FillLabelsResponse>* stream) override {
    return dispatcher_.Stream("FillLabels", context, [&](Seat& seat) {
      const auto send = [&](const v1::FillLabelsResponse& message) { return seat.Write(*stream, message); };
      return RunIn(seat, "FillLabels", context, request->collection(), *stream,
                   [&](const Subject& found, const Job& job) { return Fill(found, *request, job, send); });
    });
  }

  grpc::Status MapBoundary(ServerContext* context, const v1::MapBoundaryRequest* request,
                           ServerWriter<v1::MapBoundaryResponse>* stream) override {
    return Run("MapBoundary", context, request->collection(), *stream, [&](const Subject& found, const Job& job) {
      return knn::MapBoundary(found.state.snapshot, *request, job);
    });
  }

 private:
  using Seat = SeatTable::Seat;
  using Send = absl::FunctionRef<void(const v1::JobProgress&)>;
  using Work = absl::FunctionRef<absl::Status(const Subject&, const Job&)>;

  template <typename Request, typename Response>
  grpc::Status RunDerive(std::string_view method, ServerContext* context, const Request& request,
                         ServerWriter<Response>& stream) {
    return Run(method, context, request.collection(), stream, [&](const Subject& found, const Job& job) {
      return Derive(dispatcher_.backend(), found, request, job);
    });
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
    return Serve(method, context, name, send, [&](const Subject& found, const Job& job) -> absl::Status {
      KNN_ASSIGN_OR_RETURN(auto result, work(found, job));
      message.mutable_result()->Swap(&result);
      return seat.Write(stream, message) ? absl::OkStatus() : absl::CancelledError("the call was cancelled");
    });
  }

  grpc::Status Serve(std::string_view method, ServerContext* context, const std::string& name, Send send, Work work) {
    return dispatcher_.RunOn(method, context, name, [&](Served& found, Call& call) -> absl::Status {
      const size_t others = running_++;
      const absl::Cleanup leave = [&] { --running_; };
      if (others >= limits::kLearningCalls) {
        return Error(absl::StatusCode::kResourceExhausted, "{} learning calls are running, the limit",
                     limits::kLearningCalls);
      }
      KNN_ASSIGN_OR_RETURN(const std::shared_ptr<const State> state, found.Whole(UsesFit(method)));
      Loan loan(&dispatcher_.admission().memory(), method, state->snapshot);
      KNN_RETURN_IF_ERROR(loan.status());
      const IsCancelled has_gone = call.is_cancelled;
      const IsCancelled& must_stop = call.is_cancelled = [&] { return has_gone() || loan.IsCalledIn(); };
      const absl::Cleanup end_loan = [&] { call.is_cancelled = has_gone; };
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
      RunSparingACore([&] {
        RunUnlessCancelled(must_stop, [&] { status = work({found, *state, call}, Job(report, must_stop)); });
      });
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
