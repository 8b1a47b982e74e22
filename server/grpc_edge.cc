#include "server/grpc_edge.h"

#include "core/data/status.h"

namespace knn {
namespace {

// In milliseconds, how long a connection may take over its handshake, how long it may be silent before it is pinged,
// and how long it then has to answer. One that answers is kept: gRPC's limit on idleness costs each call 2 us.
constexpr int kHandshakeLimit = 20'000;
constexpr int kPingAfter = 60'000;
constexpr int kPingLimit = 20'000;
constexpr int kLeastPingInterval = 500;
// Error text travels in a header, and clients refuse large ones.
constexpr size_t kMessageBytes = 1000;

}  // namespace

absl::Status CannotListen(const Endpoint& endpoint, std::string_view flag) {
  return Error(absl::StatusCode::kUnavailable,
               "cannot listen on {}: the port is in use, or the address is not this machine's; choose another with {}",
               endpoint.ToString(), flag);
}

absl::StatusOr<std::unique_ptr<grpc::Server>> StartGrpc(grpc::ServerBuilder& builder, Endpoint& endpoint,
                                                        std::string_view flag,
                                                        const std::shared_ptr<grpc::ServerCredentials>& credentials) {
  int port = 0;
  builder.AddListeningPort(endpoint.ToString(), credentials, &port);
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);  // Or a second server would silently share the port.
  builder.AddChannelArgument(GRPC_ARG_ENABLE_CHANNELZ, 0);
  builder.AddChannelArgument(GRPC_ARG_SERVER_HANDSHAKE_TIMEOUT_MS, kHandshakeLimit);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, kPingAfter);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, kPingLimit);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS, kLeastPingInterval);
  // With the default of 2, threads are started and ended all the time under load.
  builder.SetSyncServerOption(grpc::ServerBuilder::MAX_POLLERS, 16);
  std::unique_ptr<grpc::Server> server = builder.BuildAndStart();
  if (!server || port == 0) return CannotListen(endpoint, flag);
  endpoint.port = port;
  return server;
}

std::string_view HeaderOf(const grpc::ServerContext& context, const char* name) {
  const auto header = context.client_metadata().find(name);
  if (header == context.client_metadata().end()) return {};
  return {header->second.data(), header->second.size()};
}

grpc::Status ToGrpc(const absl::Status& status) {
  return {static_cast<grpc::StatusCode>(status.code()), std::string(status.message().substr(0, kMessageBytes))};
}

}  // namespace knn
