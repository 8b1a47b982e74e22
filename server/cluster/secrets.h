#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "server/api_keys.h"
#include "server/cluster/options.h"

namespace knn::cluster {

// What the files that the options name hold, by which nodes know each other.
struct Secrets {
  static absl::StatusOr<Secrets> Load(const Options& options);

  // The key, as the only one that lets a caller in.
  absl::StatusOr<ApiKeys> Keys() const;

  std::string key;
  // PEM, or empty without TLS.
  std::string ca;
  std::string certificate;
  std::string private_key;
};

}  // namespace knn::cluster
