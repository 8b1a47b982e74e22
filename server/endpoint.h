#pragma once

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"

namespace knn {

// An address to listen on.
struct Endpoint {
  // Reads HOST:PORT, with an IPv6 host in brackets. A host name stands for its first IPv4 address, or failing that its
  // first IPv6 one.
  static absl::StatusOr<Endpoint> Resolve(const std::string& address);

  std::string ToString() const { return host + ":" + std::to_string(port); }

  std::string host;  // Numeric.
  uint16_t port;     // 0 asks for any free one.
  bool is_loopback;
};

}  // namespace knn
