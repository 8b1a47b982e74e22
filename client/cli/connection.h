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
  std::string token_file;
};

void AddConnectionFlags(CLI::App* command, ConnectionFlags& flags);

// A flag wins over its variable, and KNN_API_KEY over KNN_API_KEY_FILE. An empty variable is an error.
client::Options ConnectionOptions(const ConnectionFlags& flags);

// Of --token-file or its variable. Empty if neither is given.
std::string TokenPath(const ConnectionFlags& flags);

// Why a command line was not parsed. An unknown flag is named without what follows it, which may be a secret.
std::string DescribeMisuse(const CLI::App& app, const CLI::ParseError& error);

}  // namespace knn::cli
