// The only part of the client that sees gRPC. Methods are named as in "QueryService/Search".
#pragma once

#include <memory>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "client/cpp/options.h"

namespace google::protobuf {
class Message;
}
namespace grpc {
class Channel;
}

namespace knn::client {

// A stream that answers each message with one message. Not thread-safe.
class Duplex {
 public:
  virtual ~Duplex() = default;

  // After an error the stream is over, and every later exchange returns that error.
  virtual absl::Status Exchange(const google::protobuf::Message& request, google::protobuf::Message* reply) = 0;
};

// A connection with deadlines and retries. Thread-safe.
class Transport {
 public:
  explicit Transport(Options options);

  // Makes one request, and repeats it while the server is unavailable. Text that is not UTF-8 is refused unsent.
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

 private:
  class Stream;

  // Puts a failure of the connection or of the deadline in a user's words.
  absl::Status Explain(const absl::Status& status) const;

  Options options_;
  absl::Status usable_;  // Why no call can be made with the options, if none can.
  std::shared_ptr<grpc::Channel> channel_;
};

}  // namespace knn::client
