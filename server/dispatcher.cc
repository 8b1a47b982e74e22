#include "server/dispatcher.h"

#include <chrono>

#include "core/data/status.h"
#include "knn/v1/limits.h"
#include "server/call_seats.h"
#include "server/caller_watch.h"
#include "server/grpc_edge.h"

namespace knn {
namespace {

using Clock = std::chrono::steady_clock;
using grpc::ServerContext;

constexpr const char* kTokenHeader = "knn-token";

}  // namespace

absl::Status Dispatcher::CheckKey(std::string_view method, const ServerContext& context) const {
  if (keys_.empty()) return absl::OkStatus();
  return keys_.Check(method, HeaderOf(context, "authorization"));
}

grpc::Status Dispatcher::Run(std::string_view method, ServerContext* context, const std::string& collection,
                             Handle handle) const {
  const Serving serving;
  const Clock::time_point start = Clock::now();
  CallerWatch caller(context, start);
  Call call{.is_cancelled = [&] { return caller.HasGivenUp(); },
            .deadline = context->deadline(),
            .token = HeaderOf(*context, kTokenHeader)};
  absl::Status status = CheckKey(method, *context);
  if (status.ok()) status = caller.IsPastDeadline() ? absl::CancelledError() : handle(call);
  if (absl::IsCancelled(status) && caller.IsPastDeadline()) status = absl::DeadlineExceededError("the deadline passed");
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
