#pragma once

#include <map>
#include <string>
#include <vector>

#include "server/cluster/node.h"

namespace knn::cluster {

// The upkeep that one node does for all: refitting, trimming logs, and removing what failed calls left. Which node does
// what follows from the roster. For one thread.
class Steward {
 public:
  // The node must outlive the steward.
  Steward(Node* node, IsCancelled is_stopping) : node_(*node), is_stopping_(std::move(is_stopping)) {}

  // Does what is due. What fails is due again next time.
  void Round();

 private:
  // Of one collection.
  struct Notes {
    std::vector<uint64_t> sequences;
    Clock::time_point written_at;
    Clock::time_point rest_until;
    Clock::time_point maker_seen = Clock::now();
    absl::Status failure;
  };

  Errand NewErrand() const { return {.is_cancelled = is_stopping_, .patience = 2s}; }
  void RefitIfDue(const Listing& listing, Notes& notes);
  void TrimIfDue(const Listing& listing, uint32_t shard);
  bool IsAbandoned(const View& view, const std::string& uid, const wire::Entry& entry, Notes& notes) const;

  Node& node_;
  const IsCancelled is_stopping_;
  std::map<std::string, Notes> notes_;  // By uid.
};

}  // namespace knn::cluster
