#pragma once

#include <cstddef>
#include <functional>
#include <string>

#include "absl/status/status.h"
#include "core/parallel/cancellation.h"
#include "server/cluster/options.h"
#include "server/machine.h"
#include "server/security.h"

namespace knn {

struct ServerOptions {
  std::string data_dir = "knn-data";
  std::string listen = "127.0.0.1:7560";
  std::string metrics_listen = "127.0.0.1:7561";
  size_t memory_limit = UsableMemory();
  SecurityOptions security;
  cluster::Options cluster;
  // Serve on an address other than loopback with no keys and no client certificates, so that anyone who can reach it
  // can read and delete everything.
  bool allow_anonymous = false;
};

// Opens the data and serves it until `wait_for_stop` returns, then lets running calls finish for a few seconds. If
// `is_stopping` becomes true while the data is being opened, it never serves.
absl::Status Serve(const ServerOptions& options, const IsCancelled& is_stopping,
                   const std::function<void()>& wait_for_stop);

}  // namespace knn
