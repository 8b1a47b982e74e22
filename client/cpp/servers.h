#pragma once

#include <atomic>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "absl/status/status.h"
#include "client/cpp/options.h"

namespace grpc {
class Channel;
}

namespace knn::client {

// A channel to each address, and which of them a request goes to first. Thread-safe.
class Servers {
 public:
  explicit Servers(const Options& options);

  // Why no call can be made with the options, if none can. There is then no server.
  const absl::Status& usable() const { return usable_; }
  size_t size() const { return channels_.size(); }
  const std::string& address(size_t server) const { return addresses_[server]; }
  const std::shared_ptr<grpc::Channel>& channel(size_t server) const { return channels_[server]; }

  size_t current() const { return current_; }
  // Returns the server after one that failed. Later requests start there, unless they had moved on already.
  size_t Leave(size_t server);

 private:
  void Watch(const std::stop_token& stop) const;

  std::vector<std::string> addresses_;
  absl::Status usable_;
  std::vector<std::shared_ptr<grpc::Channel>> channels_;
  std::atomic<size_t> current_ = 0;
  std::jthread watcher_;
};

}  // namespace knn::client
