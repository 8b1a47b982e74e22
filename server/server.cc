#include "server/server.h"

#include <grpc/support/log.h>
#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/health_check_service_interface.h>
#include <grpcpp/resource_quota.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>
#include <prometheus/exposer.h>

#include <chrono>
#include <memory>

#include "absl/synchronization/mutex.h"
#include "core/data/status.h"
#include "core/metric/kernels.h"
#include "core/parallel/parallel_for.h"
#include "core/store/rocks_store.h"
#include "knn/v1/limits.h"
#include "server/call_seats.h"
#include "server/endpoint.h"
#include "server/gauges.h"
#include "server/log.h"
#include "server/services.h"

namespace knn {
namespace {

// In milliseconds, how long a connection may take over its handshake, stay with no call, and stay silent during one
// before it is pinged; and how long it then has to answer.
constexpr int kHandshakeLimit = 20'000;
constexpr int kIdleConnectionLimit = 600'000;
constexpr int kPingAfter = 60'000;
constexpr int kPingLimit = 20'000;
// gRPC's buffers get this part of the memory limit. Beyond it, gRPC slows senders and then refuses their calls.
constexpr size_t kBuffersPart = 8;
constexpr std::chrono::seconds kStopGrace{3};

absl::Status CannotListen(const Endpoint& endpoint, std::string_view flag) {
  return Error(absl::StatusCode::kUnavailable,
               "cannot listen on {}: the port is in use, or the address is not this machine's; choose another with {}",
               endpoint.ToString(), flag);
}

// Each of these two sets the endpoint's port to the one that it got.
absl::StatusOr<std::unique_ptr<grpc::Server>> StartGrpc(Endpoint& endpoint,
                                                        const std::shared_ptr<grpc::ServerCredentials>& credentials,
                                                        const std::vector<std::shared_ptr<grpc::Service>>& services,
                                                        Admission& admission) {
  // Debian builds Abseil with its deadlock detector on, which slows each of gRPC's locks.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  gpr_set_log_function([](gpr_log_func_args* entry) {
    Log(entry->severity == GPR_LOG_SEVERITY_ERROR ? LogLevel::kWarning : LogLevel::kDebug, "grpc",
        {{"message", std::string_view(entry->message)}});
  });
  grpc::EnableDefaultHealthCheckService(true);
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();

  SeatCallsAt(&admission.calls());

  grpc::ServerBuilder builder;
  int port = 0;
  builder.AddListeningPort(endpoint.ToString(), credentials, &port);
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);  // Or a second server would silently share the port.
  builder.AddChannelArgument(GRPC_ARG_ENABLE_CHANNELZ, 0);
  builder.AddChannelArgument(GRPC_ARG_SERVER_HANDSHAKE_TIMEOUT_MS, kHandshakeLimit);
  builder.AddChannelArgument(GRPC_ARG_MAX_CONNECTION_IDLE_MS, kIdleConnectionLimit);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, kPingAfter);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, kPingLimit);
  builder.SetMaxReceiveMessageSize(limits::kRequestBytes);
  builder.SetResourceQuota(
      grpc::ResourceQuota().SetMaxThreads(limits::kConcurrentCalls).Resize(admission.memory().limit() / kBuffersPart));
  // With the default of 2, threads are started and ended all the time under load.
  builder.SetSyncServerOption(grpc::ServerBuilder::MAX_POLLERS, 16);
  for (const auto& service : services) builder.RegisterService(service.get());
  std::unique_ptr<grpc::Server> server = builder.BuildAndStart();
  if (!server || port == 0) return CannotListen(endpoint, "--listen");
  endpoint.port = port;
  return server;
}

absl::StatusOr<std::unique_ptr<prometheus::Exposer>> StartExposer(Endpoint& endpoint) {
  try {
    // A connection that sends nothing holds one of these threads until its time is up.
    auto exposer = std::make_unique<prometheus::Exposer>(std::vector<std::string>{
        "listening_ports", endpoint.ToString(), "num_threads", "8", "request_timeout_ms", "2000"});
    endpoint.port = exposer->GetListeningPorts().at(0);
    return exposer;
  } catch (const std::exception&) {
    return CannotListen(endpoint, "--metrics-listen");
  }
}

}  // namespace

absl::Status Serve(const ServerOptions& options, const IsCancelled& is_stopping,
                   const std::function<void()>& wait_for_stop) {
  KNN_ASSIGN_OR_RETURN(Endpoint endpoint, Endpoint::Resolve(options.listen));
  KNN_ASSIGN_OR_RETURN(Endpoint metrics_endpoint, Endpoint::Resolve(options.metrics_listen));
  if (!endpoint.is_loopback && !options.security.checks_callers() && !options.allow_anonymous) {
    return Invalid(
        "{} is not a loopback address, so anyone who can reach it could read and delete every collection; "
        "give --api-keys or --tls-client-ca, or pass --allow-anonymous if that is meant",
        endpoint.ToString());
  }
  KNN_ASSIGN_OR_RETURN(const ApiKeys keys, LoadApiKeys(options.security));
  KNN_ASSIGN_OR_RETURN(const std::shared_ptr<grpc::ServerCredentials> credentials, LoadCredentials(options.security));
  if (!endpoint.is_loopback && !keys.empty() && options.security.tls_cert.empty()) {
    Log(LogLevel::kWarning, "keys_without_tls",
        {{"message", std::string_view("whoever can watch the network can read the keys")}});
  }

  Telemetry telemetry;
  KNN_ASSIGN_OR_RETURN(const std::unique_ptr<Store> store, OpenRocksStore(options.data_dir));
  MemoryBudget memory(options.memory_limit, ResidentBytes);
  absl::StatusOr<std::unique_ptr<Catalog>> opened;
  if (!RunUnlessCancelled(is_stopping, [&] { opened = Catalog::Open(store.get(), {.memory = &memory}, &telemetry); }))
    return absl::OkStatus();
  KNN_ASSIGN_OR_RETURN(const std::unique_ptr<Catalog> catalog, std::move(opened));
  Admission admission(ThreadCount(), &memory);
  const auto services = MakeServices(&keys, catalog.get(), &telemetry, &admission);
  const auto gauges = std::make_shared<Gauges>(catalog.get(), &admission);

  KNN_ASSIGN_OR_RETURN(const std::unique_ptr<grpc::Server> server,
                       StartGrpc(endpoint, credentials, services, admission));
  KNN_ASSIGN_OR_RETURN(const std::unique_ptr<prometheus::Exposer> exposer, StartExposer(metrics_endpoint));
  exposer->RegisterCollectable(telemetry.registry());
  exposer->RegisterCollectable(gauges);
  Log(LogLevel::kInfo, "listening",
      {{"address", endpoint.ToString()},
       {"metrics_address", metrics_endpoint.ToString()},
       {"data_dir", options.data_dir},
       {"memory_limit", uint64_t{options.memory_limit}},
       {"threads", uint64_t{ThreadCount()}},
       {"version", std::string_view(KNN_VERSION)},
       {"simd", std::string_view(SimdTargetName())}});

  wait_for_stop();
  Log(LogLevel::kInfo, "stopping");
  server->GetHealthCheckService()->Shutdown();
  server->Shutdown(std::chrono::system_clock::now() + kStopGrace);
  return absl::OkStatus();
}

}  // namespace knn
