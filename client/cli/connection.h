// The flags and environment variables that say how to reach the server.
#pragma once

#include <string>

#include "client/cli/options.h"
#include "client/cpp/options.h"

namespace knn::cli {

struct ConnectionFlags {
  std::string server;
  std::string timeout;
  std::string api_key_file;
  bool tls = false;
  std::string tls_ca;
  std::string tls_cert;
  std::string tls_key;
};

void AddConnectionFlags(CLI::App* command, ConnectionFlags& flags);

// A flag wins over its variable.
client::Options ConnectionOptions(const ConnectionFlags& flags);

}  // namespace knn::cli
