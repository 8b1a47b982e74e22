#pragma once

#include <optional>
#include <string>

#include "absl/time/time.h"

namespace knn::client {

// Each is the text of a PEM file.
struct Tls {
  // The authorities to trust, or empty for the system's.
  std::string ca = {};
  // The client's own, if the server asks for one.
  std::string certificate = {};
  std::string key = {};
};

// Where the server is, how to be let in, and how long to wait for it.
struct Options {
  // HOST:PORT, or those of several nodes of one cluster with commas between them. Calls go to the first until it
  // fails, and then to the next.
  std::string address = "127.0.0.1:7560";
  // The longest that one request may take, its retries included. A call that is split makes several requests.
  absl::Duration timeout = absl::InfiniteDuration();
  // How long a request is tried again while the servers are unavailable: by default 1 s, or 15 s with several. It never
  // extends the timeout.
  std::optional<absl::Duration> retry_for = std::nullopt;
  // Sent with every call, unless it is empty. Without TLS, whoever can watch the network can read it.
  std::string api_key = {};
  std::optional<Tls> tls = std::nullopt;
};

}  // namespace knn::client
