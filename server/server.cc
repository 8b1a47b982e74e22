#include "server/server.h"

#include <grpc/support/log.h>
#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/health_check_service_interface.h>
#include <grpcpp/resource_quota.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>
#include <prometheus/exposer.h>

#include <chrono>
#include <filesystem>
#include <memory>

#include "absl/cleanup/cleanup.h"
#include "absl/synchronization/mutex.h"
#include "core/data/status.h"
#include "core/metric/kernels.h"
#include "core/parallel/parallel_for.h"
#include "core/store/rocks_store.h"
#include "knn/v1/limits.h"
#include "server/call_seats.h"
#include "server/cluster/cluster.h"
#include "server/endpoint.h"
#include "server/gauges.h"
#include "server/grpc_edge.h"
#include "server/log.h"
#include "server/services.h"
#include "server/single_server.h"

namespace knn {
namespace {

// gRPC's buffers get this part of the memory limit. Beyond it, gRPC slows senders and then refuses their calls.
constexpr size_t kBuffersPart = 16;
constexpr std::chrono::seconds kStopGrace{3};

// For the whole process, before any server starts.
void PrepareGrpc(Admission& admission) {
  // Debian builds Abseil with its deadlock detector on, which slows each of gRPC's locks.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  gpr_set_log_function([](gpr_log_func_args* entry) {
    Log(entry->severity == GPR_LOG_SEVERITY_ERROR ? LogLevel::kWarning : LogLevel::kDebug, "grpc",
        {{"message", std::string_view(entry->message)}});
  });
  SeatCallsAt(&admission.calls());
}

// Each of these two sets the endpoint's port to the one that it got.
absl::StatusOr<std::unique_ptr<grpc::Server>> StartApi(Endpoint& endpoint,
                                                       const std::shared_ptr<grpc::ServerCredentials>& credentials,
                                                       const std::vector<std::shared_ptr<grpc::Service>>& services,
                                                       size_t memory_limit) {
  grpc::EnableDefaultHealthCheckService(true);
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  grpc::ServerBuilder builder;
  builder.SetMaxReceiveMessageSize(limits::kRequestBytes);
  builder.SetResourceQuota(
      grpc::ResourceQuota().SetMaxThreads(limits::kConcurrentCalls).Resize(memory_limit / kBuffersPart));
  for (const auto& service : services) builder.RegisterService(service.get());
  return StartGrpc(builder, endpoint, "--listen", credentials);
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

// A node of a cluster keeps its replicas in a folder of their own. Neither kind of server would show the other's data.
absl::StatusOr<std::unique_ptr<Store>> OpenStore(const ServerOptions& options) {
  const std::filesystem::path replicas = std::filesystem::path(options.data_dir) / cluster::kFolder;
  KNN_ASSIGN_OR_RETURN(std::unique_ptr<Store> store, OpenRocksStore(options.data_dir));
  if (options.cluster.urls.empty()) {
    if (std::error_code error; !std::filesystem::exists(replicas, error)) return store;
    return Invalid("the data folder is that of a node of a cluster; give --cluster, or another --data-dir");
  }
  KNN_ASSIGN_OR_RETURN(const std::vector<std::string> databases, store->List());
  if (databases.empty()) return OpenRocksStore(replicas);
  return Invalid(
      "the data folder has a single server's collections; give another --data-dir, and move them by backups");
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
  KNN_ASSIGN_OR_RETURN(const std::unique_ptr<Store> store, OpenStore(options));
  MemoryBudget memory(options.memory_limit, ResidentBytes);
  Admission admission(ThreadCount(), &memory);
  PrepareGrpc(admission);
  std::shared_ptr<Backend> backend;
  std::shared_ptr<cluster::Cluster> cluster;
  if (options.cluster.urls.empty()) {
    absl::StatusOr<std::unique_ptr<Catalog>> opened;
    if (!RunUnlessCancelled(is_stopping, [&] { opened = Catalog::Open(store.get(), {.memory = &memory}, &telemetry); }))
      return absl::OkStatus();
    KNN_RETURN_IF_ERROR(opened.status());
    backend = MakeSingleServer(*std::move(opened), &memory);
  } else {
    KNN_ASSIGN_OR_RETURN(
        cluster, cluster::Cluster::Join(options.cluster, store.get(), {.memory = &memory}, &telemetry, is_stopping));
    backend = cluster;
  }
  const auto services = MakeServices(Dispatcher(&keys, backend.get(), &telemetry, &admission), cluster.get());
  const auto gauges = std::make_shared<Gauges>(backend.get(), &admission);

  KNN_ASSIGN_OR_RETURN(const std::unique_ptr<grpc::Server> server,
                       StartApi(endpoint, credentials, services, memory.limit()));
  if (cluster)
    cluster->ReportReadiness([&](bool is_ready) { server->GetHealthCheckService()->SetServingStatus(is_ready); });
  const absl::Cleanup stop_reporting = [&] {
    if (cluster) cluster->ReportReadiness(nullptr);
  };
  KNN_ASSIGN_OR_RETURN(const std::unique_ptr<prometheus::Exposer> exposer, StartExposer(metrics_endpoint));
  exposer->RegisterCollectable(telemetry.registry());
  exposer->RegisterCollectable(gauges);
  if (cluster) exposer->RegisterCollectable(cluster);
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
