// knn cluster. Each function prints its result, or throws Failure.
#pragma once

#include <string>

#include "client/cli/commands/commands.h"

namespace knn::cli {

struct ClusterFlags {
  std::string collection;
  bool json = false;
  // Of a move.
  std::string shard;
  std::string from;
  std::string to;
  // The one to remove.
  std::string node;
};

void ShowCluster(const client::Client& client, const ClusterFlags& flags);
void MoveShard(const client::Client& client, const ClusterFlags& flags);
void RemoveNode(const client::Client& client, const std::string& node);

}  // namespace knn::cli
