#include "core/collection/catalog.h"

#include <algorithm>
#include <random>
#include <utility>

#include "core/collection/backup.h"
#include "core/collection/names.h"
#include "core/collection/storage_watch.h"
#include "core/data/allocator.h"
#include "core/data/status.h"
#include "core/features/spec.h"

namespace knn {
namespace {

std::string NewDatabaseName(const std::string& name) {
  std::random_device random;
  return fmt::format("{}@{:08x}{:08x}", name, random(), random());
}

std::string CollectionOf(const std::string& database) { return database.substr(0, database.find('@')); }

absl::Status WithRemedy(const absl::Status& error) {
  if (!absl::IsDataLoss(error)) return error;
  return absl::DataLossError(std::string(error.message()) + "; stop the server and run knnd --repair");
}

}  // namespace

absl::StatusOr<std::unique_ptr<Catalog>> Catalog::Open(Store* store, const CollectionOptions& options,
                                                       Observer* observer) {
  std::unique_ptr<Catalog> catalog(new Catalog(store, options, observer));
  KNN_ASSIGN_OR_RETURN(const std::vector<std::string> databases, store->List());
  for (const std::string& database : databases) {
    if (database == kAliasDatabase) continue;
    const std::string name = CollectionOf(database);
    if (const auto other = catalog->entries_.find(name); other != catalog->entries_.end()) {
      return Error(absl::StatusCode::kFailedPrecondition, "both {} and {} hold collection {}; move one of them away",
                   other->second.database, database, Quote(name));
    }
    catalog->entries_.emplace(name, catalog->OpenEntry(name, database));
  }
  if (const absl::Status status = catalog->LoadAliases(); !status.ok()) observer->OnError("", status);
  return catalog;
}

absl::Status Catalog::LoadAliases() {
  absl::StatusOr<AliasTable> aliases = ReadAliases(store_);
  if (aliases.ok()) {
    std::erase_if(*aliases, [&](const auto& alias) {
      const auto target = entries_.find(CollectionOf(alias.second));
      return target == entries_.end() || target->second.database != alias.second || entries_.contains(alias.first);
    });
  } else {
    aliases = At("the aliases could not be read", WithRemedy(aliases.status()));
  }
  const std::lock_guard lock(mutex_);
  aliases_ = std::move(aliases);
  return aliases_.status();
}

absl::Status Catalog::ChangeAliases(absl::FunctionRef<absl::Status(AliasTable&)> change) {
  if (!aliases_.ok()) KNN_RETURN_IF_ERROR(LoadAliases());
  AliasTable next = *aliases_;
  KNN_RETURN_IF_ERROR(change(next));
  if (const absl::Status status = WriteAliases(store_, next); !status.ok()) {
    observer_.OnError("", status);
    return At("the alias may or may not be stored; try again", status);
  }
  const std::lock_guard lock(mutex_);
  aliases_ = std::move(next);
  return absl::OkStatus();
}

absl::Status Catalog::SetAlias(const std::string& alias, const std::string& collection) {
  KNN_RETURN_IF_ERROR(CheckName("alias", alias));
  const std::lock_guard change_lock(change_mutex_);
  KNN_ASSIGN_OR_RETURN(const Entry entry, FindEntry(collection));
  KNN_RETURN_IF_ERROR(entry.collection.status());
  return ChangeAliases([&](AliasTable& aliases) {
    aliases[alias] = entry.database;
    return CheckRoomForAlias(alias, entries_.contains(alias), aliases.size());
  });
}

absl::Status Catalog::DeleteAlias(const std::string& alias) {
  const std::lock_guard change_lock(change_mutex_);
  return ChangeAliases(
      [&](AliasTable& aliases) { return aliases.erase(alias) > 0 ? absl::OkStatus() : NoSuchAlias(alias); });
}

void Catalog::ListAliases(v1::Collection& described) const {
  if (!aliases_.ok()) return;
  for (const auto& [alias, database] : *aliases_) {
    if (CollectionOf(database) == described.name()) described.add_aliases(alias);
  }
}

v1::Collection Catalog::Describe(const Collection& collection) const {
  v1::Collection described = collection.Describe(/*in_full=*/true);
  const std::lock_guard lock(mutex_);
  ListAliases(described);
  return described;
}

Catalog::Entry Catalog::OpenEntry(const std::string& name, const std::string& database, std::optional<State> stored) {
  absl::StatusOr<std::unique_ptr<Database>> opened = store_.Open(database);
  Entry entry{.database = database,
              .collection = opened.ok()
                                ? Collection::Open(name, *std::move(opened), options_, &observer_, std::move(stored))
                                : opened.status()};
  if (entry.collection.ok()) {
    observer_.OnOpen(name);
  } else {
    entry.collection =
        At(fmt::format("collection {} could not be opened", Quote(name)), WithRemedy(entry.collection.status()));
    observer_.OnError(name, entry.collection.status());
  }
  return entry;
}

absl::StatusOr<std::shared_ptr<Collection>> Catalog::Create(const std::string& name, const v1::CollectionSpec& spec) {
  KNN_RETURN_IF_ERROR(CheckName("collection name", name));
  KNN_ASSIGN_OR_RETURN(const v1::CollectionSpec resolved, ResolveSpec(spec));
  const std::lock_guard change_lock(change_mutex_);
  KNN_RETURN_IF_ERROR(CheckRoomFor(name));
  KNN_RETURN_IF_ERROR(Nursery(options_.memory, nullptr).Admit(Footprint::OfNothing()));
  KNN_RETURN_IF_ERROR(DestroyStrays(name));
  const std::string database = NewDatabaseName(name);
  const StorageWatch watch{&observer_, name};
  return Add(name, database, watch.Report(store_.Create(database, Ledger::FirstBatch(name, resolved))));
}

absl::StatusOr<std::shared_ptr<Collection>> Catalog::Restore(const std::string& name, ByteSource backup,
                                                             const IsCancelled& is_cancelled) {
  return Install(name, is_cancelled,
                 [&](Ledger ledger, Nursery& nursery) { return ReadBackup(name, backup, std::move(ledger), nursery); });
}

absl::StatusOr<std::shared_ptr<Collection>> Catalog::Create(const std::string& name, Seed seed,
                                                            const IsCancelled& is_cancelled) {
  return Install(name, is_cancelled, [&](Ledger ledger, Nursery& nursery) {
    return Plant(name, std::move(seed), std::move(ledger), nursery);
  });
}

absl::Status Catalog::CheckFree(const std::string& name) const {
  KNN_RETURN_IF_ERROR(CheckName("collection name", name));
  const std::lock_guard lock(mutex_);
  return CheckRoomFor(name);
}

absl::StatusOr<std::shared_ptr<Collection>> Catalog::Install(
    const std::string& name, const IsCancelled& is_cancelled,
    absl::FunctionRef<absl::StatusOr<State>(Ledger, Nursery&)> fill) {
  KNN_RETURN_IF_ERROR(CheckFree(name));
  const std::string database = NewDatabaseName(name);
  const StorageWatch watch{&observer_, name};
  absl::StatusOr<std::unique_ptr<Database>> draft = watch.Draft(store_, database);
  Nursery nursery(options_.memory, is_cancelled);
  absl::StatusOr<State> state = draft.ok() ? fill(Ledger(*std::move(draft)), nursery) : draft.status();
  ReleaseFreeMemory();

  const std::lock_guard change_lock(change_mutex_);
  if (!state.ok()) return Add(name, database, state.status());
  // The name may have been taken meanwhile.
  absl::Status made =
      is_cancelled && is_cancelled() ? absl::CancelledError("the call was cancelled") : CheckRoomFor(name);
  if (made.ok()) made = DestroyStrays(name);
  if (made.ok()) made = watch.Report(store_.Publish(database));
  return Add(name, database, made, *std::move(state));
}

absl::Status Catalog::CheckRoomFor(const std::string& name) const {
  return CheckRoomForCollection(name, entries_.contains(name), IsAlias(name), entries_.size());
}

absl::StatusOr<std::shared_ptr<Collection>> Catalog::Add(const std::string& name, const std::string& database,
                                                         const absl::Status& made, std::optional<State> stored) {
  const Entry entry =
      made.ok() ? OpenEntry(name, database, std::move(stored)) : Entry{.database = database, .collection = made};
  if (entry.collection.ok()) {
    const std::lock_guard lock(mutex_);
    entries_.emplace(name, entry);
  } else if (!store_.Destroy(database).ok()) {
    strays_.push_back(database);
  }
  return entry.collection;
}

absl::Status Catalog::DestroyStrays(const std::string& name) {
  absl::Status status;
  std::erase_if(strays_, [&](const std::string& database) {
    const absl::Status destroyed = store_.Destroy(database);
    if (CollectionOf(database) == name) status.Update(destroyed);
    return destroyed.ok();
  });
  return StorageWatch{&observer_, name}.Report(status);
}

absl::StatusOr<Catalog::Entry> Catalog::FindEntry(const std::string& name) const {
  {
    const std::lock_guard lock(mutex_);
    if (const auto found = entries_.find(name); found != entries_.end()) return found->second;
    if (IsAlias(name)) return entries_.at(CollectionOf(aliases_->at(name)));
    if (!aliases_.ok()) return At(fmt::format("there is no collection {}", Quote(name)), aliases_.status());
  }
  return NoSuchCollection(name);
}

absl::StatusOr<std::shared_ptr<Collection>> Catalog::Find(const std::string& name) const {
  KNN_ASSIGN_OR_RETURN(Entry entry, FindEntry(name));
  return std::move(entry.collection);
}

absl::Status Catalog::Drop(const std::string& name) {
  Entry entry;  // Outlives the locks, as letting go of a collection may wait for its build.
  const std::lock_guard change_lock(change_mutex_);
  KNN_ASSIGN_OR_RETURN(entry, FindEntry(name));
  if (!entries_.contains(name)) return IsOnlyAnAlias(name, CollectionOf(entry.database));
  if (entry.collection.ok()) (*entry.collection)->Close();
  const StorageWatch watch{&observer_, name};
  if (const absl::Status status = watch.Report(store_.Destroy(entry.database)); !status.ok()) {
    return At("the collection may or may not be deleted; try again", status);
  }
  observer_.OnDrop(name);
  const std::lock_guard lock(mutex_);
  entries_.erase(name);
  // The stored ones name a database that never comes back.
  if (aliases_.ok()) std::erase_if(*aliases_, [&](const auto& alias) { return alias.second == entry.database; });
  return absl::OkStatus();
}

std::vector<v1::Collection> Catalog::List(const std::string& first, size_t limit) const {
  std::vector<v1::Collection> list;
  const std::lock_guard lock(mutex_);
  for (auto at = entries_.lower_bound(first); at != entries_.end() && list.size() < limit; ++at) {
    const auto& collection = at->second.collection;
    v1::Collection& described =
        list.emplace_back(collection.ok() ? (*collection)->Describe(/*in_full=*/false) : v1::Collection());
    described.set_name(at->first);
    ListAliases(described);
    described.set_failure(std::string(collection.status().message()));
  }
  return list;
}

}  // namespace knn
