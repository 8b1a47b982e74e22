#pragma once

#include <memory>
#include <string>

#include "server/cluster/options.h"
#include "server/cluster/secrets.h"

namespace knn::cluster {

class Holdings;

// Serves the holdings to the other nodes for as long as it lives. It has a port and threads of its own, so that callers
// cannot crowd it out.
class PeerServer {
 public:
  // The holdings must outlive the server.
  static absl::StatusOr<std::unique_ptr<PeerServer>> Start(const Options& options, const Secrets& secrets,
                                                           Holdings* holdings);
  virtual ~PeerServer() = default;

  // Where the other nodes reach it.
  virtual const std::string& address() const = 0;
};

}  // namespace knn::cluster
