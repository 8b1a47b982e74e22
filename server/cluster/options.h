#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

namespace knn::cluster {

// Where in the data folder a node has its store, and the one database there that is not a replica.
inline const std::string kFolder = "cluster";
inline const std::string kMembershipDatabase = "membership";

// How a knnd takes part in a cluster, as its flags say.
struct Options {
  std::string urls;  // Of NATS, with commas between them. Empty for a single server.
  std::string key_file;
  // Paths of PEM files: all three, or none.
  std::string tls_ca;
  std::string tls_cert;
  std::string tls_key;
  std::string node;  // Empty for the name that the data folder has, or else the host's.
  std::string peer_listen = "127.0.0.1:7562";
  std::string peer_address;  // Empty for where it listens.
  size_t log_copies = 3;
  uint64_t log_bytes = uint64_t{64} << 20;
};

}  // namespace knn::cluster
