// Calls to the PeerServer of other nodes.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "server/cluster/errand.h"
#include "server/cluster/export.h"
#include "server/cluster/secrets.h"

namespace grpc {
class Channel;
class ChannelCredentials;
}  // namespace grpc

namespace knn::cluster {

// A call that has been sent. Destroying it cancels it.
class PendingAsk {
 public:
  virtual ~PendingAsk() = default;
  virtual absl::Status Await() = 0;
};

// Errors are as in PeerService. The errand must outlive what a call returns. Thread-safe.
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
