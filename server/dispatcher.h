#pragma once

#include <grpcpp/server_context.h>

#include <string>
#include <string_view>

#include "core/collection/catalog.h"
#include "server/api_keys.h"
#include "server/stream_table.h"
#include "server/telemetry.h"

namespace knn {

// What every call passes through, for its key, status, timing and log. Thread-safe, and cheap to copy.
class Dispatcher {
 public:
  // All four must outlive it.
  Dispatcher(const ApiKeys* keys, Catalog* catalog, Telemetry* telemetry, StreamTable* streams)
      : keys_(*keys), catalog_(*catalog), telemetry_(*telemetry), streams_(*streams) {}

  Catalog& catalog() const { return catalog_; }
  Telemetry& telemetry() const { return telemetry_; }

  // The call is counted under `collection` as it is once `handle` has returned.
  grpc::Status Call(std::string_view method, grpc::ServerContext* context, const std::string& collection,
                    absl::FunctionRef<absl::Status(const IsCancelled&)> handle) const;

  // A call on a collection that must exist.
  grpc::Status CallOn(std::string_view method, grpc::ServerContext* context, const std::string& name,
                      absl::FunctionRef<absl::Status(Collection&, const IsCancelled&)> handle) const;

  // Serves a stream if its key is good and a seat is free. Only a refusal is counted: `serve` makes its own calls.
  grpc::Status Stream(std::string_view method, grpc::ServerContext* context,
                      absl::FunctionRef<grpc::Status(StreamTable::Seat&)> serve) const;

 private:
  absl::Status CheckKey(std::string_view method, const grpc::ServerContext& context) const;

  const ApiKeys& keys_;
  Catalog& catalog_;
  Telemetry& telemetry_;
  StreamTable& streams_;
};

}  // namespace knn
