#pragma once

#include <string>

#include "absl/time/time.h"

namespace knn::client {

// Where the server is, and how long to wait for it.
struct Options {
  // HOST:PORT.
  std::string address = "127.0.0.1:7560";
  // The longest that one request may take, its retries included. A call that is split makes several requests.
  absl::Duration timeout = absl::InfiniteDuration();
  // How long a request is tried again while the server is unavailable. It never extends the timeout.
  absl::Duration retry_for = absl::Seconds(1);
};

}  // namespace knn::client
