#include "server/cluster/peer_server.h"

#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include <utility>

#include "core/data/status.h"
#include "knn/peer/v1/peer_service.grpc.pb.h"
#include "server/call_seats.h"
#include "server/caller_watch.h"
#include "server/cluster/holdings.h"
#include "server/endpoint.h"
#include "server/grpc_edge.h"
#include "server/log.h"

namespace knn::cluster {
namespace {

class Listener final : public PeerServer, public wire::PeerService::Service {
 public:
  Listener(ApiKeys keys, Holdings* holdings) : keys_(std::move(keys)), holdings_(*holdings) {}
  ~Listener() override {
    if (server_) server_->Shutdown(std::chrono::system_clock::now() + 1s);
  }

  absl::Status Listen(const Options& options, const Secrets& secrets) {
    KNN_ASSIGN_OR_RETURN(Endpoint endpoint, Endpoint::Resolve(options.peer_listen));
    if (options.peer_address.empty() && (endpoint.host == "0.0.0.0" || endpoint.host == "[::]")) {
      return Invalid("--peer-listen is every address, so say with --peer-address which the other nodes should use");
    }
    if (!endpoint.is_loopback && secrets.ca.empty()) {
      Log(LogLevel::kWarning, "cluster_without_tls",
          {{"message", std::string_view("whoever can watch the network can read the cluster's key and points")}});
    }
    grpc::SslServerCredentialsOptions tls(GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY);
    tls.pem_root_certs = secrets.ca;
    tls.pem_key_cert_pairs.push_back({.private_key = secrets.private_key, .cert_chain = secrets.certificate});
    grpc::ServerBuilder builder;
    builder.SetMaxReceiveMessageSize(kMessageBytes);
    builder.RegisterService(this);
    KNN_ASSIGN_OR_RETURN(
        server_, StartGrpc(builder, endpoint, "--peer-listen",
                           secrets.ca.empty() ? grpc::InsecureServerCredentials() : grpc::SslServerCredentials(tls)));
    // A certificate is for the host's name, so that is kept.
    address_ = options.peer_address.empty()
                   ? fmt::format("{}:{}", options.peer_listen.substr(0, options.peer_listen.rfind(':')), endpoint.port)
                   : options.peer_address;
    return absl::OkStatus();
  }

  const std::string& address() const override { return address_; }

  grpc::Status Ask(grpc::ServerContext* context, const wire::AskRequest* request,
                   wire::AskResponse* response) override {
    return Serve(*context, [&](const Errand& errand) { return holdings_.Answer(*request, *response, errand); });
  }

  grpc::Status Export(grpc::ServerContext* context, const wire::ExportRequest* request,
                      grpc::ServerWriter<wire::ExportResponse>* stream) override {
    return Serve(*context, [&](const Errand& errand) -> absl::Status {
      KNN_ASSIGN_OR_RETURN(const std::unique_ptr<cluster::Export> parts, holdings_.Open(*request, errand));
      for (wire::ExportResponse part;;) {
        KNN_ASSIGN_OR_RETURN(const bool more, parts->Next(part));
        if (!more) return absl::OkStatus();
        if (!stream->Write(part)) return absl::CancelledError("the export was cancelled");
      }
    });
  }

 private:
  // Holds a record of the largest size that NATS allows.
  static constexpr int kMessageBytes = 64 << 20;

  grpc::Status Serve(grpc::ServerContext& context, absl::FunctionRef<absl::Status(const Errand&)> handle) const {
    if (const absl::Status key = keys_.Check("", HeaderOf(context, "authorization")); !key.ok()) return ToGrpc(key);
    const Serving serving;
    CallerWatch caller(&context, Clock::now());
    return ToGrpc(handle(Errand::Until(context.deadline(), [&] { return caller.HasGivenUp(); })));
  }

  const ApiKeys keys_;
  Holdings& holdings_;
  std::string address_;
  std::unique_ptr<grpc::Server> server_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<PeerServer>> PeerServer::Start(const Options& options, const Secrets& secrets,
                                                              Holdings* holdings) {
  KNN_ASSIGN_OR_RETURN(ApiKeys keys, secrets.Keys());
  auto listener = std::make_unique<Listener>(std::move(keys), holdings);
  KNN_RETURN_IF_ERROR(listener->Listen(options, secrets));
  return listener;
}

}  // namespace knn::cluster
