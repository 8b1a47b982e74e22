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
#include "core/store/rocks_store.h"
#include "knn/v1/limits.h"
#include "server/endpoint.h"
#include "server/gauges.h"
#include "server/log.h"
#include "server/services.h"

namespace knn {
namespace {

constexpr std::chrono::minutes kStreamIdleLimit{10};
constexpr std::chrono::seconds kStopGrace{3};

absl::Status CannotListen(const Endpoint& endpoint, std::string_view flag) {
  return Error(absl::StatusCode::kUnavailable,
               "cannot listen on {}: the port is in use, or the address is not this machine's; choose another with {}",
               endpoint.ToString(), flag);
}

// Each of these two sets the endpoint's port to the one that it got.
absl::StatusOr<std::unique_ptr<grpc::Server>> StartGrpc(Endpoint& endpoint,
                                                        const std::shared_ptr<grpc::ServerCredentials>& credentials,
                                                        const std::vector<std::shared_ptr<grpc::Service>>& services) {
  // Debian builds Abseil with its deadlock detector on, which slows each of gRPC's locks.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  gpr_set_log_function([](gpr_log_func_args* entry) {
    Log(entry->severity == GPR_LOG_SEVERITY_ERROR ? LogLevel::kWarning : LogLevel::kDebug, "grpc",
        {{"message", std::string_view(entry->message)}});
  });
  grpc::EnableDefaultHealthCheckService(true);
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();

  grpc::ServerBuilder builder;
  int port = 0;
  builder.AddListeningPort(endpoint.ToString(), credentials, &port);
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);  // Or a second server would silently share the port.
  builder.AddChannelArgument(GRPC_ARG_ENABLE_CHANNELZ, 0);
  builder.SetMaxReceiveMessageSize(limits::kRequestBytes);
  builder.SetResourceQuota(grpc::ResourceQuota().SetMaxThreads(limits::kConcurrentCalls));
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
    auto exposer = std::make_unique<prometheus::Exposer>(endpoint.ToString());
    endpoint.port = exposer->GetListeningPorts().at(0);
    return exposer;
  } catch (const std::exception&) {
    return CannotListen(endpoint, "--metrics-listen");
  }
}

}  // namespace

absl::Status Serve(const ServerOptions& options, const std::function<void()>& wait_for_stop) {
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
  KNN_ASSIGN_OR_RETURN(const std::unique_ptr<Catalog> catalog, Catalog::Open(store.get(), {}, &telemetry));
  StreamTable streams(limits::kOpenStreams, kStreamIdleLimit);
  const auto services = MakeServices(&keys, catalog.get(), &telemetry, &streams);
  const auto gauges = std::make_shared<Gauges>(catalog.get());

  KNN_ASSIGN_OR_RETURN(const std::unique_ptr<grpc::Server> server, StartGrpc(endpoint, credentials, services));
  KNN_ASSIGN_OR_RETURN(const std::unique_ptr<prometheus::Exposer> exposer, StartExposer(metrics_endpoint));
  exposer->RegisterCollectable(telemetry.registry());
  exposer->RegisterCollectable(gauges);
  Log(LogLevel::kInfo, "listening",
      {{"address", endpoint.ToString()},
       {"metrics_address", metrics_endpoint.ToString()},
       {"data_dir", options.data_dir},
       {"version", std::string_view(KNN_VERSION)},
       {"simd", std::string_view(SimdTargetName())}});

  wait_for_stop();
  Log(LogLevel::kInfo, "stopping");
  server->GetHealthCheckService()->Shutdown();
  server->Shutdown(std::chrono::system_clock::now() + kStopGrace);
  return absl::OkStatus();
}

}  // namespace knn
