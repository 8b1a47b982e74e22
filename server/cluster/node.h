#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <set>
#include <string>

#include "core/collection/memory_budget.h"
#include "server/cluster/directory.h"
#include "server/cluster/holdings.h"
#include "server/cluster/nats.h"
#include "server/cluster/peers.h"
#include "server/cluster/roster.h"
#include "server/cluster/router.h"

namespace knn::cluster {

// Uids that some thread of this process is working on. Thread-safe.
class Occupied {
 public:
  // Keeps the uid for as long as it lives, which is no longer than the set.
  using Hold = std::shared_ptr<void>;

  // Null if it is taken.
  Hold Take(const std::string& uid);
  bool Has(const std::string& uid) const;

 private:
  mutable std::mutex mutex_;  // Guards uids_.
  std::set<std::string> uids_;
};

// The parts of one knnd of a cluster, each of which is thread-safe.
struct Node {
  Node(Options given, const Secrets& secrets, const Premises& shared, std::unique_ptr<Nats> connection,
       std::unique_ptr<Directory> opened);
  ~Node() { holdings.Close(); }
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;

  // As the catalogue has it now, or NOT_FOUND.
  absl::StatusOr<std::shared_ptr<const Listing>> Renew(const Listing& listing) const;
  // The first of these nodes that is up does what only one of them should. Two may now and then, which is only waste.
  bool IsFirstUp(const std::vector<std::string>& nodes) const;

  // Once a refit before a query has failed, the queries of the next few seconds do without.
  bool IsTimeToRefit() const { return Clock::now() >= refit_from.load(); }
  void PutOffRefits() { refit_from = Clock::now() + 10s; }

  const Options options;
  const Premises premises;
  const std::string process = RandomName();
  const std::unique_ptr<Nats> nats;
  const std::unique_ptr<Directory> directory;
  Roster roster;
  Peers peers;
  Holdings holdings;
  Router router;
  std::atomic<Clock::time_point> refit_from = Clock::time_point();
  Occupied drafts;     // That are being filled.
  Occupied revisions;  // Whose next settings are being worked out.
};

}  // namespace knn::cluster
