// Hides gRPC from the rest of the client. Methods are named as in "QueryService/Search".
#pragma once

#include <memory>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "client/cpp/options.h"
#include "client/cpp/servers.h"
#include "client/cpp/write_token.h"

namespace google::protobuf {
class Message;
}
namespace grpc {
class ClientContext;
}

namespace knn::client {

// A stream that answers each message with one message. Not thread-safe.
class Duplex {
 public:
  virtual ~Duplex() = default;

  // After an error the stream is over, and every later exchange returns that error.
  virtual absl::Status Exchange(const google::protobuf::Message& request, google::protobuf::Message* reply) = 0;
};

// Connections with deadlines, retries and the write token. Thread-safe.
class Transport {
 public:
  explicit Transport(Options options);

  // Makes one request, and repeats it while the servers are unavailable. Text that is not UTF-8 is refused unsent.
  absl::Status Call(std::string_view method, const google::protobuf::Message& request,
                    google::protobuf::Message* reply) const;

  // Sends one request, and calls `take` each time that `reply` holds the next message of the answer.
  absl::Status Download(std::string_view method, const google::protobuf::Message& request,
                        google::protobuf::Message* reply, absl::FunctionRef<absl::Status()> take) const;
  // Sends `request` each time that `next` has filled it in and returned true, and then reads one reply.
  absl::Status Upload(std::string_view method, const google::protobuf::Message& request,
                      absl::FunctionRef<absl::StatusOr<bool>()> next, google::protobuf::Message* reply) const;

  // The transport must outlive the stream.
  std::unique_ptr<Duplex> Open(std::string_view method) const;

  WriteToken& token() const { return token_; }

 private:
  class Stream;
  class Dialogue;

  // Tries each server in turn, with a pause after each round, until one is available or the time is up.
  absl::Status Retry(absl::FunctionRef<absl::Status(size_t server, absl::Time deadline)> attempt) const;
  // A transfer cannot be repeated, so it first waits for a server, which is then the current one.
  absl::Status Prepare(const google::protobuf::Message& request) const;
  void Sign(grpc::ClientContext& context) const;
  // Keeps the token of a call that has ended, and explains its status.
  absl::Status Conclude(const grpc::ClientContext& context, absl::Status status, size_t server) const;
  // Puts a failure of the connection or of the deadline in a user's words.
  absl::Status Explain(const absl::Status& status, size_t server) const;

  Options options_;
  mutable Servers servers_;
  absl::Duration retry_for_;
  mutable WriteToken token_;
};

}  // namespace knn::client
