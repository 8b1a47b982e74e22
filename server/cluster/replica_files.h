#pragma once

#include <memory>
#include <optional>
#include <string>

#include "core/collection/collection.h"
#include "core/store/store.h"

namespace knn::cluster {

// The name of a replica's database: NAME.SHARD@UID.GENERATION. A peer's snapshot goes into the next generation, so that
// the one before it lasts until that is whole.
struct ReplicaName {
  static std::optional<ReplicaName> Parse(const std::string& database);
  std::string ToString() const;

  std::string collection;
  uint32_t shard = 0;
  std::string uid;
  uint64_t generation = 0;  // 0 for a replica that has no database yet.
};

// What the replicas of a node share. All of it must outlive them.
struct Premises {
  Store* store;
  CollectionOptions options;
  Observer* observer;
};

// A replica's database. For one thread.
class ReplicaFiles {
 public:
  ReplicaFiles(const Premises& premises, ReplicaName name) : premises_(premises), name_(std::move(name)) {}

  bool exist() const { return name_.generation > 0; }
  absl::StatusOr<std::shared_ptr<Collection>> Open(const IsCancelled& is_cancelled) const;
  // Has `fill` store the next generation. Once that is whole, calls `close` and destroys the one before.
  absl::Status Replace(absl::FunctionRef<absl::Status(Ledger&)> fill, absl::FunctionRef<void()> close);

 private:
  const Premises premises_;
  ReplicaName name_;
};

}  // namespace knn::cluster
