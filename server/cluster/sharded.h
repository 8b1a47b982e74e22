#pragma once

#include <memory>

#include "server/backend.h"
#include "server/cluster/node.h"

namespace knn::cluster {

// An errand for a call, whose new token it adds to when it ends.
class CallErrand : public Errand {
 public:
  // The call must outlive the errand.
  explicit CallErrand(Call* call);
  ~CallErrand();
  CallErrand(const CallErrand&) = delete;
  CallErrand& operator=(const CallErrand&) = delete;

  // Reads the call's token, and returns a view that is as new as that asks.
  absl::StatusOr<std::shared_ptr<const View>> Begin(Node& node);
  // The same, and then finds a collection in it. A miss is checked against the log.
  absl::StatusOr<std::shared_ptr<const Listing>> Begin(Node& node, const std::string& name);

 private:
  Call& call_;
};

// A collection of a cluster, with this node as the coordinator. The node and the call must outlive it.
absl::StatusOr<std::unique_ptr<Served>> ServeSharded(Node* node, const std::string& name, Call* call);

// Of all the shards together, with the aliases.
absl::StatusOr<v1::Collection> Describe(Node& node, const Listing& listing, bool in_full, const Errand& errand);
// Adds one shard's brief description to that of the others.
void AddShard(const v1::Collection& shard, v1::Collection& total);

}  // namespace knn::cluster
