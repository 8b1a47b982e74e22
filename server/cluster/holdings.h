#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "server/cluster/directory.h"
#include "server/cluster/replica.h"

namespace knn::cluster {

// The replicas on this node, kept in step with the catalogue. Errors are as in PeerService. Thread-safe.
class Holdings {
 public:
  // As Replica::AskPeer, for any shard.
  using AskPeer = std::function<absl::StatusOr<OpenExport>(const Listing&, const wire::Target&, const Errand&)>;

  // The first three must outlive the holdings.
  Holdings(Nats* nats, Directory* directory, const Premises& premises, AskPeer ask_peer);

  // Starts the replicas that the catalogue gives this node, and destroys those that it does not.
  absl::Status Reconcile();
  // Has each replica that lacks its collection's settings append them, in case whoever made them could not.
  void SpreadSettings(const Errand& errand);
  // Ends them all for good, and leaves their files.
  void Close();

  // By uid and shard.
  std::vector<std::shared_ptr<Replica>> All() const;
  // Without waiting, so it may be null.
  std::shared_ptr<Replica> Find(const std::string& uid, uint32_t shard) const;

  absl::StatusOr<Replica::Held> Reach(const wire::Target& target, const Errand& errand);
  absl::Status Answer(const wire::AskRequest& request, wire::AskResponse& response, const Errand& errand);
  absl::StatusOr<std::unique_ptr<Export>> Open(const wire::ExportRequest& request, const Errand& errand);

 private:
  using Key = std::pair<std::string, uint32_t>;

  // Catches up with the caller's catalogue if it has to, and sets about taking up the target's settings.
  absl::StatusOr<std::shared_ptr<Replica>> Prepare(const wire::Target& target, const Errand& errand);
  // These need reconcile_mutex_.
  absl::Status ReconcileLocked();
  absl::Status StartWanted(const View& view);
  absl::Status DestroyUnwanted(const View& view);
  absl::StatusOr<std::vector<ReplicaName>> Stored() const;
  bool IsWanted(const View& view, const Key& key) const;
  std::vector<Key> Missing(const View& view) const;

  Nats& nats_;
  Directory& directory_;
  const Premises premises_;
  const AskPeer ask_peer_;

  std::mutex reconcile_mutex_;  // Guards the next four, and is held to change replicas_.
  uint64_t started_at_ = 0;     // The positions of the catalogue that each half was last done for.
  std::atomic<uint64_t> destroyed_at_ = 0;
  bool may_have_strays_ = true;  // Databases that no replica has.
  bool is_closed_ = false;

  mutable std::mutex mutex_;  // Guards replicas_.
  std::map<Key, std::shared_ptr<Replica>> replicas_;
};

}  // namespace knn::cluster
