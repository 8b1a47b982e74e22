#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "knn/peer/v1/peer_service.pb.h"
#include "server/cluster/nats.h"
#include "server/cluster/view.h"

namespace knn::cluster {

// What the nodes last said of themselves. It is a hint, for choosing whom to ask and who does the upkeep: no answer and
// no write depends on its being right. Thread-safe.
class Roster {
 public:
  struct Report {
    wire::Heartbeat heartbeat;  // With its replicas in order.
    Clock::time_point heard;
  };

  // The connection must outlive the roster.
  explicit Roster(Nats* nats) : nats_(*nats) {}

  // Listens from then on, and if `aloud` tells the others. One thread at a time calls it.
  void Announce(wire::Heartbeat own, bool aloud);
  // Null unless the node is up.
  std::shared_ptr<const Report> Of(const std::string& node) const;
  // Nothing unless it is up and has such a replica.
  std::optional<wire::ReplicaReport> Of(const std::string& node, const std::string& uid, uint32_t shard) const;
  // Whether the node is up, and says that its replica serves.
  bool IsReady(const std::string& node, const std::string& uid, uint32_t shard) const;
  // Whether another process has lately spoken under this node's name.
  bool HasTwin() const;

 private:
  // Shared with the subscription, which may outlive the roster by a moment.
  struct Reports {
    std::mutex mutex;  // Guards the rest.
    std::map<std::string, std::shared_ptr<const Report>> by_node;
    std::string own_node;
    std::optional<Clock::time_point> twin_heard;
  };

  Nats& nats_;
  const std::shared_ptr<Reports> reports_ = std::make_shared<Reports>();
  Nats::Subscription subscription_;
};

}  // namespace knn::cluster
