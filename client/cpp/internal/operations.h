// What unary and streaming calls share. It includes gRPC, and so is not among the published headers.
#pragma once

#include <google/protobuf/message.h>
#include <grpcpp/channel.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/impl/codegen/proto_utils.h>

#include <optional>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/time/time.h"

namespace knn::client {

using Stub = grpc::TemplatedGenericStub<google::protobuf::Message, google::protobuf::Message>;

inline std::string Path(std::string_view method) { return std::string("/knn.v1.").append(method); }

inline absl::Status FromGrpc(const grpc::Status& status) {
  return {static_cast<absl::StatusCode>(status.error_code()), status.error_message()};
}

// Runs the operations of one call, one at a time, on the calling thread.
class Operations {
 public:
  Operations() = default;
  Operations(const Operations&) = delete;
  Operations& operator=(const Operations&) = delete;
  ~Operations() {
    queue_.Shutdown();
    Await();
  }

  grpc::CompletionQueue* queue() { return &queue_; }

  // Whether the pending operation succeeded.
  bool Await() {
    void* tag = nullptr;
    bool ok = false;
    return queue_.Next(&tag, &ok) && ok;
  }

  // The same, or nothing if it is still pending at the deadline.
  std::optional<bool> AwaitUntil(absl::Time deadline) {
    void* tag = nullptr;
    bool ok = false;
    if (queue_.AsyncNext(&tag, &ok, absl::ToChronoTime(deadline)) == grpc::CompletionQueue::TIMEOUT) return {};
    return ok;
  }

 private:
  grpc::CompletionQueue queue_;
};

}  // namespace knn::client
