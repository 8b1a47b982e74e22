#include "server/dispatcher.h"

#include <atomic>
#include <chrono>
#include <mutex>

#include "core/data/status.h"
#include "knn/v1/limits.h"
#include "server/call_seats.h"
#include "server/grpc_edge.h"

namespace knn {
namespace {

using Clock = std::chrono::steady_clock;
using grpc::ServerContext;

constexpr std::chrono::milliseconds kPoll{1};
constexpr const char* kTokenHeader = "knn-token";

// Whether a caller has given up. Work asks all the time and from several threads, and gRPC is slow to say, so one of
// them asks it once in a while.
class Patience {
 public:
  Patience(const ServerContext* context, Clock::time_point start) : context_(*context), next_poll_(start + kPoll) {}

  bool IsPastDeadline() const { return context_.deadline() <= std::chrono::system_clock::now(); }

  bool HasRunOut() {
    if (!has_run_out_ && Clock::now() >= next_poll_.load()) {
      const std::unique_lock lock(polling_, std::try_to_lock);
      if (lock && (IsPastDeadline() || context_.IsCancelled())) has_run_out_ = true;
      next_poll_ = Clock::now() + kPoll;
    }
    return has_run_out_;
  }

 private:
  const ServerContext& context_;
  std::mutex polling_;
  std::atomic<Clock::time_point> next_poll_;
  std::atomic<bool> has_run_out_ = false;
};

}  // namespace

absl::Status Dispatcher::CheckKey(std::string_view method, const ServerContext& context) const {
  if (keys_.empty()) return absl::OkStatus();
  return keys_.Check(method, HeaderOf(context, "authorization"));
}

grpc::Status Dispatcher::Run(std::string_view method, ServerContext* context, const std::string& collection,
                             Handle handle) const {
  const Serving serving;
  const Clock::time_point start = Clock::now();
  Patience patience(context, start);
  Call call{.is_cancelled = [&] { return patience.HasRunOut(); },
            .deadline = context->deadline(),
            .token = HeaderOf(*context, kTokenHeader)};
  absl::Status status = CheckKey(method, *context);
  if (status.ok()) status = patience.IsPastDeadline() ? absl::CancelledError() : handle(call);
  if (absl::IsCancelled(status) && patience.IsPastDeadline())
    status = absl::DeadlineExceededError("the deadline passed");
  if (!call.new_token.empty()) context->AddTrailingMetadata(kTokenHeader, call.new_token);
  telemetry_.OnCall(method, collection, status, Clock::now() - start);
  return ToGrpc(status);
}

grpc::Status Dispatcher::Run(std::string_view method, ServerContext* context, const std::string& collection, Load load,
                             Handle handle) const {
  return Run(method, context, collection, [&](Call& call) -> absl::Status {
    KNN_ASSIGN_OR_RETURN(const Admission::Pass pass,
                         admission_.Admit(load.lane, load.request_bytes, call.is_cancelled));
    return handle(call);
  });
}

grpc::Status Dispatcher::RunOn(std::string_view method, ServerContext* context, const std::string& name,
                               absl::FunctionRef<absl::Status(Served&, Call&)> handle) const {
  std::string own_name = name;
  return Run(method, context, own_name, [&](Call& call) -> absl::Status {
    KNN_ASSIGN_OR_RETURN(const std::unique_ptr<Served> collection, backend_.Find(name, call));
    own_name = collection->name();
    return handle(*collection, call);
  });
}

grpc::Status Dispatcher::RunOn(std::string_view method, ServerContext* context, const std::string& name, Load load,
                               absl::FunctionRef<absl::Status(Served&)> handle) const {
  return RunOn(method, context, name, [&](Served& found, Call& call) -> absl::Status {
    KNN_ASSIGN_OR_RETURN(const Admission::Pass pass,
                         admission_.Admit(load.lane, load.request_bytes, call.is_cancelled));
    return handle(found);
  });
}

grpc::Status Dispatcher::Reply(grpc::Status status, const google::protobuf::MessageLite& reply) {
  if (SeatTable::Seat* seat = CurrentSeat()) seat->StartWaiting(SeatTable::BytesToSend(reply));
  return status;
}

grpc::Status Dispatcher::Stream(std::string_view method, ServerContext* context,
                                absl::FunctionRef<grpc::Status(SeatTable::Seat&)> serve) const {
  // A stranger gets no seat.
  if (absl::Status key = CheckKey(method, *context); !key.ok()) {
    return Run(method, context, "", [&](Call&) { return key; });
  }
  const Serving serving;
  SeatTable::Seat seat(&admission_.streams(), [context] { context->TryCancel(); });
  if (!seat.has_room()) {
    return Run(method, context, "", [](Call&) {
      return Error(absl::StatusCode::kResourceExhausted, "{} streams are open, the limit", limits::kOpenStreams);
    });
  }
  return serve(seat);
}

}  // namespace knn
