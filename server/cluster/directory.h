#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <string>

#include "core/store/store.h"
#include "server/cluster/nats.h"
#include "server/cluster/view.h"

namespace knn::cluster {

// This node's copy of the catalogue, and the way to change it. The catalogue's log keeps only its last record, which is
// replaced by compare-and-set. Settings can be large, so it names them by their positions in a second log. Thread-safe.
class Directory {
 public:
  // Leaves the catalogue as it is to make no change. It may run again, even after its own change has been made.
  using Edit = absl::FunctionRef<absl::Status(const View& now, wire::Catalog& next)>;

  // Starts with what the store remembers. `node` is as in Options. Both must outlive the directory.
  static absl::StatusOr<std::unique_ptr<Directory>> Open(Nats* nats, Store* store, const std::string& node);

  const std::string& node() const { return node_; }
  const std::string& node_id() const { return node_id_; }

  // Never waits. Its position is 0 until the node has first joined.
  std::shared_ptr<const View> view() const;
  // Whether the view has been checked against the log since the process started.
  bool is_confirmed() const { return is_confirmed_; }

  // Calls `notify` whenever the catalogue may have changed.
  absl::StatusOr<Nats::Subscription> Watch(std::function<void()> notify);
  // Founds the cluster if there is none, unless this node has belonged to one.
  absl::Status Found(const Errand& errand);

  // One attempt to catch up with every change that has been made.
  absl::StatusOr<std::shared_ptr<const View>> Refresh(Clock::duration wait);
  // The same, tried for as long as the errand allows.
  absl::StatusOr<std::shared_ptr<const View>> Latest(const Errand& errand);
  // A view from `position` on.
  absl::StatusOr<std::shared_ptr<const View>> Reach(uint64_t position, const Errand& errand);
  // Once it succeeds, view() has the change. It notes the change's position in the errand.
  absl::Status Change(Errand& errand, Edit edit);

  // Returns the version that an Entry may then name.
  absl::StatusOr<uint64_t> AddSettings(const wire::Settings& settings, const Errand& errand);
  // For those that no Entry names any more. A failure only leaves them lying.
  void DiscardSettings(uint64_t version);

 private:
  Directory(Nats* nats, std::unique_ptr<Database> database, wire::Membership stored, View::SettingsTable settings);

  // Fetches the settings that the catalogue names, stores it and makes it the view, unless that is newer.
  absl::StatusOr<std::shared_ptr<const View>> Install(uint64_t position, wire::Catalog catalog, Clock::duration wait);
  absl::Status Remember(const View& before, const View& after);

  Nats& nats_;
  const std::string node_;
  const std::string node_id_;
  std::atomic<bool> is_confirmed_ = false;

  std::mutex change_mutex_;   // Spares this node's changes a race with each other.
  std::mutex install_mutex_;  // Guards the database, and is held to replace the view.
  std::unique_ptr<Database> database_;
  uint64_t remembered_ = 0;  // The position of the view that the database holds.

  mutable std::mutex mutex_;  // Guards view_.
  std::shared_ptr<const View> view_;
};

}  // namespace knn::cluster
