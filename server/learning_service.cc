#include "server/learning_service.h"

#include <algorithm>
#include <atomic>
#include <chrono>

#include "absl/cleanup/cleanup.h"
#include "core/data/status.h"
#include "core/learn/toolbox.h"
#include "knn/v1/learning_service.grpc.pb.h"
#include "knn/v1/limits.h"
#include "server/learning_calls.h"

namespace knn {
namespace {

using Clock = std::chrono::steady_clock;
using grpc::ServerContext;
using grpc::ServerWriter;

constexpr std::chrono::milliseconds kProgressInterval{100};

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
                   [&](const Subject& found, const Job& job) { return knn::FillLabels(found, *request, job, send); });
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

  grpc::Status Serve(std::string_view method, ServerContext* context, const std::string& name, Send send, Study work) {
    return dispatcher_.RunOn(method, context, name, [&](Served& found, Call& call) -> absl::Status {
      const size_t others = running_++;
      const absl::Cleanup leave = [&] { --running_; };
      if (others >= limits::kLearningCalls) {
        return Error(absl::StatusCode::kResourceExhausted, "{} learning calls are running, the limit",
                     limits::kLearningCalls);
      }
      Clock::time_point due;
      v1::JobProgress progress;
      const auto report = [&](const std::string& stage, double done) {
        if (Clock::now() < due) return;
        progress.set_stage(stage);
        progress.set_done(std::max(done, progress.done()));
        send(progress);
        due = Clock::now() + kProgressInterval;
      };
      return Learn(method, found, call, dispatcher_.admission().memory(), report, work);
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
