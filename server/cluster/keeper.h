#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "server/cluster/node.h"

namespace knn::cluster {

// The threads that keep a node in its cluster: one follows the catalogue, one tells the others how the node is doing,
// and one is its steward. Thread-safe.
class Keeper {
 public:
  // The node must outlive the keeper.
  Keeper(Node* node, std::string peer_address);
  ~Keeper();

  // Waits a few seconds for the node to join. Fails only if it never will.
  absl::Status AwaitJoining(const IsCancelled& is_stopping);
  // Brings the replicas and the observer up to the view.
  absl::Status Reconcile();

  // Whether the node has joined and no replica of it is catching up.
  bool is_ready() const { return is_ready_; }
  // Calls `tell` with that at once and twice a second, until it is replaced. It may be empty.
  void ReportReadiness(std::function<void(bool)> tell);

 private:
  // Wakes the thread that follows the catalogue. Shared with the subscription, which may outlive the keeper by a
  // moment.
  struct Bell {
    std::mutex mutex;  // Guards the flags.
    std::condition_variable rung;
    bool is_changed = false;
    bool is_stopping = false;
  };

  // Runs `work` until the keeper ends.
  void Repeat(Clock::duration every, bool on_change, const std::function<void()>& work);
  void Follow();
  absl::Status Join(Errand& errand);
  bool HasJoined(const View& view) const;
  void Pulse();

  Node& node_;
  const std::string peer_address_;
  const Clock::time_point started_ = Clock::now();
  const std::shared_ptr<Bell> bell_ = std::make_shared<Bell>();
  std::atomic<bool> is_stopping_ = false;
  std::atomic<bool> is_ready_ = false;
  Nats::Subscription subscription_;

  std::mutex pulse_mutex_;  // Keeps heartbeats in order, and guards tell_.
  std::function<void(bool)> tell_;

  std::mutex mutex_;                             // Guards the next three.
  std::optional<absl::Status> following_;        // How the last try went.
  std::map<std::string, std::string> observed_;  // The uid of each collection that the observer has heard of.
  uint64_t reconciled_ = 0;                      // The position of the catalogue that it has heard of.

  std::vector<std::thread> threads_;
};

}  // namespace knn::cluster
