#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "core/collection/backup_file.h"
#include "core/collection/collection.h"
#include "core/collection/seed.h"
#include "core/store/aliases.h"
#include "core/store/store.h"

namespace knn {

// The collections of a store, by name. Thread-safe.
class Catalog {
 public:
  // Opens every collection. One that cannot be opened keeps its name and reports why, and the others serve. The store
  // and the observer must outlive the catalogue and every collection that it hands out.
  static absl::StatusOr<std::unique_ptr<Catalog>> Open(Store* store, const CollectionOptions& options,
                                                       Observer* observer);

  absl::StatusOr<std::shared_ptr<Collection>> Create(const std::string& name, const v1::CollectionSpec& spec);
  // Creates a collection from a backup. It takes its name only once it is whole, stored and built, and no other call
  // waits for that. An error leaves nothing behind.
  absl::StatusOr<std::shared_ptr<Collection>> Restore(const std::string& name, ByteSource backup,
                                                      const IsCancelled& is_cancelled = nullptr);
  // The same from a seed.
  absl::StatusOr<std::shared_ptr<Collection>> Create(const std::string& name, Seed seed,
                                                     const IsCancelled& is_cancelled = nullptr);
  // Refuses a name that a new collection could not take now.
  absl::Status CheckFree(const std::string& name) const;
  // By its name or an alias. Otherwise NOT_FOUND, or why the collection could not be opened.
  absl::StatusOr<std::shared_ptr<Collection>> Find(const std::string& name) const;
  // Calls that already hold the collection can still read it.
  absl::Status Drop(const std::string& name);

  absl::Status SetAlias(const std::string& alias, const std::string& collection);
  absl::Status DeleteAlias(const std::string& alias);

  // A full description, with the aliases.
  v1::Collection Describe(const Collection& collection) const;
  // Brief descriptions of up to `limit` collections, in name order from `first` on.
  std::vector<v1::Collection> List(const std::string& first, size_t limit) const;

 private:
  struct Entry {
    std::string database;  // The collection's name and a uid that is never reused.
    absl::StatusOr<std::shared_ptr<Collection>> collection;
  };

  Catalog(Store* store, const CollectionOptions& options, Observer* observer)
      : store_(*store), options_(options), observer_(*observer) {}

  // Lists a new collection once `fill` has stored all of it and built its state.
  absl::StatusOr<std::shared_ptr<Collection>> Install(const std::string& name, const IsCancelled& is_cancelled,
                                                      absl::FunctionRef<absl::StatusOr<State>(Ledger, Nursery&)> fill);
  Entry OpenEntry(const std::string& name, const std::string& database, std::optional<State> stored = std::nullopt);
  absl::StatusOr<Entry> FindEntry(const std::string& name) const;
  // These three need change_mutex_ or mutex_.
  absl::Status CheckRoomFor(const std::string& name) const;
  bool IsAlias(const std::string& name) const { return aliases_.ok() && aliases_->contains(name); }
  void ListAliases(v1::Collection& described) const;
  // These four need change_mutex_. Add opens and lists a new database if it was `made`, and on any error destroys it.
  absl::StatusOr<std::shared_ptr<Collection>> Add(const std::string& name, const std::string& database,
                                                  const absl::Status& made, std::optional<State> stored = std::nullopt);
  // Comes before a database of this name is published, as the next start could not choose between two.
  absl::Status DestroyStrays(const std::string& name);
  absl::Status LoadAliases();
  absl::Status ChangeAliases(absl::FunctionRef<absl::Status(AliasTable&)> change);

  Store& store_;
  const CollectionOptions options_;
  Observer& observer_;

  std::mutex change_mutex_;          // Held through each change, so that Find never waits for the disk. Guards strays_.
  std::vector<std::string> strays_;  // The databases of failed creations that could not be destroyed.

  mutable std::mutex mutex_;  // Guards the rest, which changes only under both.
  std::map<std::string, Entry> entries_;
  absl::StatusOr<AliasTable> aliases_;  // Only those whose collections exist.
};

}  // namespace knn
