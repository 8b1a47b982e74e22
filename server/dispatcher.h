#pragma once

#include <grpcpp/server_context.h>

#include <string>
#include <string_view>

#include "server/admission.h"
#include "server/api_keys.h"
#include "server/backend.h"
#include "server/telemetry.h"

namespace knn {

// What a unary call needs in order to run.
struct Load {
  Lane lane;
  size_t request_bytes = 0;  // As for Admission.
};

// What every call passes through, for its key, deadline, turn, status, timing and log. Thread-safe, and cheap to copy.
class Dispatcher {
 public:
  using Handle = absl::FunctionRef<absl::Status(Call&)>;

  // All four must outlive it.
  Dispatcher(const ApiKeys* keys, Backend* backend, Telemetry* telemetry, Admission* admission)
      : keys_(*keys), backend_(*backend), telemetry_(*telemetry), admission_(*admission) {}

  Backend& backend() const { return backend_; }
  Telemetry& telemetry() const { return telemetry_; }
  Admission& admission() const { return admission_; }

  // The call is counted under `collection` as it is once `handle` has returned. One whose deadline has passed is
  // not handled. With no `load` it waits in no lane, so a seat or `handle` itself must bound the number of such calls.
  grpc::Status Run(std::string_view method, grpc::ServerContext* context, const std::string& collection,
                   Handle handle) const;
  grpc::Status Run(std::string_view method, grpc::ServerContext* context, const std::string& collection, Load load,
                   Handle handle) const;

  // A call on a collection that must exist.
  grpc::Status RunOn(std::string_view method, grpc::ServerContext* context, const std::string& name,
                     absl::FunctionRef<absl::Status(Served&, Call&)> handle) const;
  grpc::Status RunOn(std::string_view method, grpc::ServerContext* context, const std::string& name, Load load,
                     absl::FunctionRef<absl::Status(Served&)> handle) const;

  // Passes on the status of a unary call whose reply may be large, which is counted until the client has read it.
  static grpc::Status Reply(grpc::Status status, const google::protobuf::MessageLite& reply);

  // Serves a stream if its key is good and a seat is free. Only a refusal is counted: `serve` makes its own calls.
  grpc::Status Stream(std::string_view method, grpc::ServerContext* context,
                      absl::FunctionRef<grpc::Status(SeatTable::Seat&)> serve) const;

 private:
  absl::Status CheckKey(std::string_view method, const grpc::ServerContext& context) const;

  const ApiKeys& keys_;
  Backend& backend_;
  Telemetry& telemetry_;
  Admission& admission_;
};

}  // namespace knn
