#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>

#include "server/cluster/export.h"
#include "server/cluster/log_reader.h"
#include "server/cluster/replica_files.h"

namespace knn::cluster {

// This node's copy of one shard, with the thread that applies the shard's log to it. Nothing else changes it, so every
// replica is the same at the same position. Errors are as in PeerService. Thread-safe.
class Replica {
 public:
  // Gives the contents of another replica, from some position of the log on.
  using AskPeer = std::function<absl::StatusOr<OpenExport>(uint64_t position, const Errand&)>;

  struct Held {
    std::shared_ptr<Collection> collection;
    std::shared_ptr<const State> state;
  };

  // The connection must outlive the replica.
  Replica(Nats* nats, const Premises& premises, const ReplicaName& name, AskPeer ask_peer);
  ~Replica() { Close(); }
  // Ends the thread and lets go of the database.
  void Close();

  // Waits until it has come as far as `target` says.
  absl::StatusOr<Held> Reach(const wire::Target& target, const Errand& errand);
  // Appends the write to the log, if there is room for it in what Reach gave, and returns what applying it gave.
  // `position` is where it went.
  absl::StatusOr<store::v1::Receipt> Propose(const Held& held, const wire::Write& write, const Errand& errand,
                                             uint64_t& position);
  // Appends the settings to the log, unless it has them or has just done so.
  absl::Status Propose(const Settings& settings, const Errand& errand);

  store::v1::LogPlace place() const;
  // Null while it has none.
  std::shared_ptr<Collection> collection() const;
  wire::ReplicaReport Report() const;
  // Does what falls due with time. Call it every second or so, with the oldest settings that another shard may be
  // under.
  void Tick(uint64_t oldest_settings);

 private:
  // A write that this node has appended.
  struct Proposal {
    // What it was decoded to, unless that has been used, and under which schema.
    std::optional<Write> decoded;
    std::shared_ptr<const Schema> schema;
    std::optional<absl::StatusOr<store::v1::Receipt>> outcome = std::nullopt;
  };
  struct Logged {
    store::v1::LogPlace place;
    wire::Record record;
  };

  // The thread's work.
  void Run();
  absl::Status Step();
  absl::Status CopyFromPeer(uint64_t position, const absl::Status& why);
  absl::Status Replace(absl::FunctionRef<absl::Status(Ledger&)> fill);
  absl::Status Apply(const std::vector<Sealed>& records);
  absl::Status ApplyWrites(std::span<const Logged> writes);
  Write WriteOf(const wire::Record& record, const std::shared_ptr<const Schema>& schema);
  absl::Status ApplySettings(const Logged& logged);
  void Note(const absl::Status& status, std::optional<uint64_t> head);

  absl::StatusOr<uint64_t> Append(wire::Record& record, const Errand& errand);
  // Returns ABORTED if `is_done`, which is called under the lock, stays false for `limit` while nothing is being built.
  absl::Status Await(const Errand& errand, Clock::duration limit, absl::FunctionRef<bool()> is_done);
  // Needs mutex_.
  store::v1::LogPlace PlaceLocked() const;

  Nats& nats_;
  const ReplicaName name_;
  const AskPeer ask_peer_;
  ReplicaFiles files_;
  LogReader reader_;
  std::atomic<bool> closing_ = false;
  const Errand own_errand_;

  mutable std::mutex mutex_;  // Guards the rest.
  std::condition_variable changed_;
  std::shared_ptr<Collection> collection_;
  // From before the last change of settings, for queries whose other shards have yet to make it.
  std::shared_ptr<const State> earlier_;
  std::map<uint64_t, Proposal> proposals_;
  std::pair<uint64_t, Clock::time_point> settings_proposed_;
  absl::Status failure_;
  bool is_stopped_ = false;
  bool is_serving_ = false;   // It has caught up once since it was loaded, or has no way of knowing.
  bool is_building_ = false;  // It is loading or taking up settings.
  // The head of the log at some moment. The replica is behind if it takes long to get there.
  std::pair<uint64_t, Clock::time_point> goal_;

  std::thread thread_;
};

}  // namespace knn::cluster
