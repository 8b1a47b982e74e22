#include "server/dispatcher.h"

#include <atomic>
#include <chrono>
#include <mutex>

#include "core/data/status.h"
#include "knn/v1/limits.h"
#include "server/call_seats.h"

namespace knn {
namespace {

using Clock = std::chrono::steady_clock;
using grpc::ServerContext;

// Error text travels in a header, and clients refuse large ones.
constexpr size_t kMessageBytes = 1000;
constexpr std::chrono::milliseconds kPoll{1};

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

// While this lives, the server and not the client is what the thread's call waits for.
class Serving {
 public:
  Serving() : seat_(CurrentSeat() != nullptr && CurrentSeat()->is_waiting() ? CurrentSeat() : nullptr) {
    if (seat_ != nullptr) seat_->StopWaiting();
  }
  ~Serving() {
    if (seat_ != nullptr) seat_->StartWaiting();
  }
  Serving(const Serving&) = delete;
  Serving& operator=(const Serving&) = delete;

 private:
  SeatTable::Seat* seat_;
};

}  // namespace

absl::Status Dispatcher::CheckKey(std::string_view method, const ServerContext& context) const {
  if (keys_.empty()) return absl::OkStatus();
  const auto header = context.client_metadata().find("authorization");
  return keys_.Check(method, header == context.client_metadata().end()
                                 ? std::string_view()
                                 : std::string_view(header->second.data(), header->second.size()));
}

grpc::Status Dispatcher::Call(std::string_view method, ServerContext* context, const std::string& collection,
                              absl::FunctionRef<absl::Status(const IsCancelled&)> handle) const {
  const Serving serving;
  const Clock::time_point start = Clock::now();
  Patience patience(context, start);
  absl::Status status = CheckKey(method, *context);
  if (status.ok())
    status = patience.IsPastDeadline() ? absl::CancelledError() : handle([&] { return patience.HasRunOut(); });
  if (absl::IsCancelled(status) && patience.IsPastDeadline())
    status = absl::DeadlineExceededError("the deadline passed");
  telemetry_.OnCall(method, collection, status, Clock::now() - start);
  return {static_cast<grpc::StatusCode>(status.code()), std::string(status.message().substr(0, kMessageBytes))};
}

grpc::Status Dispatcher::Call(std::string_view method, ServerContext* context, const std::string& collection, Load load,
                              absl::FunctionRef<absl::Status(const IsCancelled&)> handle) const {
  return Call(method, context, collection, [&](const IsCancelled& is_cancelled) -> absl::Status {
    KNN_ASSIGN_OR_RETURN(const Admission::Pass pass, admission_.Admit(load.lane, load.request_bytes, is_cancelled));
    return handle(is_cancelled);
  });
}

grpc::Status Dispatcher::CallOn(std::string_view method, ServerContext* context, const std::string& name,
                                absl::FunctionRef<absl::Status(Collection&, const IsCancelled&)> handle) const {
  std::string own_name = name;
  return Call(method, context, own_name, [&](const IsCancelled& is_cancelled) -> absl::Status {
    KNN_ASSIGN_OR_RETURN(const std::shared_ptr<Collection> collection, catalog_.Find(name));
    own_name = collection->name();
    return handle(*collection, is_cancelled);
  });
}

grpc::Status Dispatcher::CallOn(std::string_view method, ServerContext* context, const std::string& name, Load load,
                                absl::FunctionRef<absl::Status(Collection&, const IsCancelled&)> handle) const {
  return CallOn(method, context, name, [&](Collection& found, const IsCancelled& is_cancelled) -> absl::Status {
    KNN_ASSIGN_OR_RETURN(const Admission::Pass pass, admission_.Admit(load.lane, load.request_bytes, is_cancelled));
    return handle(found, is_cancelled);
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
    return Call(method, context, "", [&](const IsCancelled&) { return key; });
  }
  const Serving serving;
  SeatTable::Seat seat(&admission_.streams(), [context] { context->TryCancel(); });
  if (!seat.has_room()) {
    return Call(method, context, "", [](const IsCancelled&) {
      return Error(absl::StatusCode::kResourceExhausted, "{} streams are open, the limit", limits::kOpenStreams);
    });
  }
  return serve(seat);
}

}  // namespace knn
