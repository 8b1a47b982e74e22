// What the server for callers and the one for other nodes share.
#pragma once

#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>
#include <grpcpp/server_context.h>

#include <memory>
#include <string_view>

#include "absl/status/statusor.h"
#include "server/endpoint.h"

namespace knn {

// Sets the endpoint's port to the one that it got. `flag` is what named the endpoint.
absl::StatusOr<std::unique_ptr<grpc::Server>> StartGrpc(grpc::ServerBuilder& builder, Endpoint& endpoint,
                                                        std::string_view flag,
                                                        const std::shared_ptr<grpc::ServerCredentials>& credentials);
absl::Status CannotListen(const Endpoint& endpoint, std::string_view flag);

// Empty if the call has none.
std::string_view HeaderOf(const grpc::ServerContext& context, const char* name);
grpc::Status ToGrpc(const absl::Status& status);

}  // namespace knn
