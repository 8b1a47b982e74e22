#pragma once

#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "server/cluster/directory.h"
#include "server/cluster/holdings.h"
#include "server/cluster/peers.h"
#include "server/cluster/roster.h"

namespace knn::cluster {

// Takes a shard's tasks to one of its replicas, here or on another node, and to the next if that cannot do them. It
// completes each target from the listing and the errand's token. With no replica to be had it fails with UNAVAILABLE,
// and never leaves a shard out. Thread-safe.
class Router {
 public:
  using Answers = std::vector<absl::StatusOr<wire::AskResponse>>;

  // All four must outlive the router.
  Router(Directory* directory, const Roster* roster, Holdings* holdings, Peers* peers)
      : directory_(*directory), roster_(*roster), holdings_(*holdings), peers_(*peers) {}

  // The same read of every shard.
  absl::StatusOr<std::vector<wire::AskResponse>> ReadAll(const Listing& listing, wire::AskRequest& request,
                                                         const Errand& errand);
  // Each request names its shard, and has a thread of its own to wait on.
  Answers AskEach(const Listing& listing, std::vector<wire::AskRequest> requests, const Errand& errand);
  // The same task for every replica that is ready. It fails only if some shard has none that does it.
  absl::StatusOr<std::vector<wire::AskResponse>> AskEverywhere(const Listing& listing, const wire::AskRequest& request,
                                                               const Errand& errand);
  // One attempt, with errors as in PeerService.
  absl::Status AskNode(const Listing& listing, const std::string& node, wire::AskRequest& request,
                       wire::AskResponse& response, const Errand& errand);

  // The state of the only shard, if this node has a replica of it that is ready and has come far enough.
  std::shared_ptr<const State> LocalState(const Listing& listing, const Errand& errand);
  // With `for_replica`, it comes from another node and has receipts.
  absl::StatusOr<OpenExport> Open(const Listing& listing, wire::Target target, bool for_replica, const Errand& errand);

 private:
  using Attempt = absl::FunctionRef<absl::Status(const Listing&, const std::string& node)>;

  absl::StatusOr<wire::AskResponse> Ask(const Listing& listing, wire::AskRequest& request, const Errand& errand);
  // Tries the holders in turn, and again while one may yet succeed.
  absl::Status TryHolders(const Listing& listing, uint32_t shard, const Errand& errand, Attempt attempt);
  // The best first. A node keeps to one order, so that callers without a token seldom see time run backwards.
  std::vector<std::string> Ranked(const Listing& listing, uint32_t shard) const;
  std::string AddressOf(const std::string& node) const;
  void Suspect(const std::string& node);

  Directory& directory_;
  const Roster& roster_;
  Holdings& holdings_;
  Peers& peers_;

  mutable std::mutex mutex_;  // Guards failed_at_.
  std::map<std::string, Clock::time_point> failed_at_;
};

// The first error, or all the responses.
absl::StatusOr<std::vector<wire::AskResponse>> AllOf(Router::Answers answers);

}  // namespace knn::cluster
