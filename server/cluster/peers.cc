#include "server/cluster/peers.h"

#include <grpcpp/create_channel.h>
#include <grpcpp/security/credentials.h>

#include <utility>

#include "core/data/status.h"
#include "knn/peer/v1/peer_service.grpc.pb.h"
#include "knn/v1/channel.h"

namespace knn::cluster {
namespace {

constexpr std::chrono::milliseconds kCancellationPoll{20};

void Prepare(grpc::ClientContext& context, const std::string& authorization, const Errand& errand) {
  context.AddMetadata("authorization", authorization);
  if (errand.deadline == Clock::time_point::max()) return;
  context.set_deadline(std::chrono::system_clock::now() + (errand.deadline - Clock::now()));
}

absl::Status FromPeer(const grpc::Status& status, const Errand& errand) {
  if (status.ok()) return absl::OkStatus();
  if (errand.is_cancelled()) return absl::CancelledError("the call was cancelled");
  switch (status.error_code()) {
    case grpc::UNAUTHENTICATED:
      return absl::UnavailableError("it has another --cluster-key");
    case grpc::DEADLINE_EXCEEDED:
      return absl::UnavailableError("it did not answer in time");
    // What a node that is stopping, or a connection that breaks, can give.
    case grpc::CANCELLED:
    case grpc::UNKNOWN:
    case grpc::INTERNAL:
    case grpc::UNIMPLEMENTED:
      return absl::UnavailableError(status.error_message());
    default:
      return {static_cast<absl::StatusCode>(status.error_code()), status.error_message()};
  }
}

class Asking final : public PendingAsk {
 public:
  Asking(const std::shared_ptr<grpc::Channel>& channel, const std::string& authorization,
         const wire::AskRequest& request, wire::AskResponse* response, const Errand& errand)
      : errand_(errand) {
    Prepare(context_, authorization, errand);
    call_ = wire::PeerService::Stub(channel).AsyncAsk(&context_, request, &queue_);
    call_->Finish(response, &status_, this);
  }

  ~Asking() override {
    if (!is_over_) context_.TryCancel();
    queue_.Shutdown();
    void* tag = nullptr;
    for (bool ok = false; queue_.Next(&tag, &ok);) {
    }
  }

  absl::Status Await() override {
    void* tag = nullptr;
    bool ok = false;
    while (queue_.AsyncNext(&tag, &ok, std::chrono::system_clock::now() + kCancellationPoll) ==
           grpc::CompletionQueue::TIMEOUT) {
      if (errand_.is_cancelled()) context_.TryCancel();
    }
    is_over_ = true;
    return FromPeer(status_, errand_);
  }

 private:
  const Errand& errand_;
  grpc::CompletionQueue queue_;
  grpc::ClientContext context_;
  std::unique_ptr<grpc::ClientAsyncResponseReader<wire::AskResponse>> call_;
  grpc::Status status_;
  bool is_over_ = false;
};

class RemoteExport final : public Export {
 public:
  RemoteExport(const std::shared_ptr<grpc::Channel>& channel, const std::string& authorization,
               const wire::ExportRequest& request, const Errand& errand)
      : errand_(errand) {
    Prepare(context_, authorization, errand);
    stream_ = wire::PeerService::Stub(channel).Export(&context_, request);
  }

  ~RemoteExport() override { context_.TryCancel(); }

  absl::StatusOr<bool> Next(wire::ExportResponse& part) override {
    if (errand_.is_cancelled()) return absl::CancelledError("the call was cancelled");
    if (stream_->Read(&part)) return true;
    KNN_RETURN_IF_ERROR(FromPeer(stream_->Finish(), errand_));
    return false;
  }

 private:
  const Errand& errand_;
  grpc::ClientContext context_;
  std::unique_ptr<grpc::ClientReader<wire::ExportResponse>> stream_;
};

}  // namespace

Peers::Peers(const Secrets& secrets)
    : authorization_("Bearer " + secrets.key),
      credentials_(secrets.ca.empty() ? grpc::InsecureChannelCredentials()
                                      : grpc::SslCredentials({.pem_root_certs = secrets.ca,
                                                              .pem_private_key = secrets.private_key,
                                                              .pem_cert_chain = secrets.certificate})) {}

std::shared_ptr<grpc::Channel> Peers::ChannelTo(const std::string& address) {
  const std::lock_guard lock(mutex_);
  std::shared_ptr<grpc::Channel>& channel = channels_[address];
  if (channel) return channel;
  grpc::ChannelArguments arguments = ChannelSettings(/*connecting=*/2s);
  PingWhenSilent(/*silence=*/1s, /*limit=*/2s, arguments);
  arguments.SetInt(GRPC_ARG_DNS_MIN_TIME_BETWEEN_RESOLUTIONS_MS, 1000);
  return channel = grpc::CreateCustomChannel(address, credentials_, arguments);
}

std::unique_ptr<PendingAsk> Peers::Ask(const std::string& address, const wire::AskRequest& request,
                                       wire::AskResponse* response, const Errand& errand) {
  return std::make_unique<Asking>(ChannelTo(address), authorization_, request, response, errand);
}

std::unique_ptr<Export> Peers::Open(const std::string& address, const wire::ExportRequest& request,
                                    const Errand& errand) {
  return std::make_unique<RemoteExport>(ChannelTo(address), authorization_, request, errand);
}

}  // namespace knn::cluster
