// The gRPC link between nodes. It has a port and threads of its own, so that callers cannot crowd it out.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "server/cluster/errand.h"
#include "server/cluster/export.h"
#include "server/cluster/options.h"

namespace grpc {
class Channel;
class ChannelCredentials;
}  // namespace grpc

namespace knn::cluster {

class Holdings;

// What the files that the options name hold.
struct Secrets {
  static absl::StatusOr<Secrets> Load(const Options& options);

  std::string key;
  // PEM, or empty without TLS.
  std::string ca;
  std::string certificate;
  std::string private_key;
};

// Serves the holdings for as long as it lives.
class PeerServer {
 public:
  // The holdings must outlive the server.
  static absl::StatusOr<std::unique_ptr<PeerServer>> Start(const Options& options, const Secrets& secrets,
                                                           Holdings* holdings);
  virtual ~PeerServer() = default;

  // Where the other nodes reach it.
  virtual const std::string& address() const = 0;
};

// A call that has been sent. Destroying it cancels it.
class PendingAsk {
 public:
  virtual ~PendingAsk() = default;
  virtual absl::Status Await() = 0;
};

// Calls other nodes. Errors are as in PeerService. The errand must outlive what a call returns. Thread-safe.
class Peers {
 public:
  explicit Peers(const Secrets& secrets);

  // The request may change once this returns. The response must outlive the call.
  std::unique_ptr<PendingAsk> Ask(const std::string& address, const wire::AskRequest& request,
                                  wire::AskResponse* response, const Errand& errand);
  std::unique_ptr<Export> Open(const std::string& address, const wire::ExportRequest& request, const Errand& errand);

 private:
  std::shared_ptr<grpc::Channel> ChannelTo(const std::string& address);

  const std::string authorization_;
  const std::shared_ptr<grpc::ChannelCredentials> credentials_;

  std::mutex mutex_;  // Guards channels_.
  std::map<std::string, std::shared_ptr<grpc::Channel>> channels_;
};

}  // namespace knn::cluster
