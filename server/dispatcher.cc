#include "server/dispatcher.h"

#include <chrono>
#include <mutex>

#include "core/data/status.h"
#include "knn/v1/limits.h"

namespace knn {
namespace {

using grpc::ServerContext;

// Error text travels in a header, and clients refuse large ones.
constexpr size_t kMessageBytes = 1000;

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
  const auto start = std::chrono::steady_clock::now();
  // A search asks from several threads, and gRPC answers only a few at once.
  std::mutex asking;
  absl::Status status = CheckKey(method, *context);
  if (status.ok()) {
    status = handle([&] {
      const std::lock_guard lock(asking);
      return context->IsCancelled();
    });
  }
  if (absl::IsCancelled(status) && context->deadline() <= std::chrono::system_clock::now()) {
    status = absl::DeadlineExceededError("the deadline passed");
  }
  telemetry_.OnCall(method, collection, status, std::chrono::steady_clock::now() - start);
  return {static_cast<grpc::StatusCode>(status.code()), std::string(status.message().substr(0, kMessageBytes))};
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

grpc::Status Dispatcher::Stream(std::string_view method, ServerContext* context,
                                absl::FunctionRef<grpc::Status(StreamTable::Seat&)> serve) const {
  // A stranger gets no seat.
  if (absl::Status key = CheckKey(method, *context); !key.ok()) {
    return Call(method, context, "", [&](const IsCancelled&) { return key; });
  }
  StreamTable::Seat seat(&streams_, [context] { context->TryCancel(); });
  if (!seat.is_taken()) {
    return Call(method, context, "", [](const IsCancelled&) {
      return Error(absl::StatusCode::kResourceExhausted, "{} streams are open, the limit", limits::kOpenStreams);
    });
  }
  return serve(seat);
}

}  // namespace knn
