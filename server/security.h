// From the files that the security settings name to what the server needs.
#pragma once

#include <memory>
#include <string>

#include "server/api_keys.h"

namespace grpc {
class ServerCredentials;
}

namespace knn {

// Paths, each empty if it is not in use.
struct SecurityOptions {
  bool checks_callers() const { return !api_keys.empty() || !tls_client_ca.empty(); }

  std::string api_keys;
  // These three are PEM.
  std::string tls_cert;
  std::string tls_key;
  std::string tls_client_ca;
};

// Each file is read once, as it may be a pipe. What is not a path may be the secret itself, so an error leaves it out.
absl::StatusOr<std::string> ReadSecret(std::string_view flag, const std::string& path);

// An error names the flag at fault.
absl::StatusOr<ApiKeys> LoadApiKeys(const SecurityOptions& options);
absl::StatusOr<std::shared_ptr<grpc::ServerCredentials>> LoadCredentials(const SecurityOptions& options);

}  // namespace knn
