#include "core/collection/catalog.h"

#include <algorithm>
#include <random>
#include <utility>

#include "absl/strings/ascii.h"
#include "core/data/status.h"
#include "core/features/spec.h"
#include "knn/v1/limits.h"

namespace knn {
namespace {

// Names become parts of file names and metric labels.
absl::Status CheckName(const std::string& name) {
  const auto is_word = [](char c) { return absl::ascii_isalnum(c) || c == '_'; };
  if (!name.empty() && name.size() <= limits::kCollectionNameBytes && is_word(name.front()) &&
      std::ranges::all_of(name, [&](char c) { return is_word(c) || c == '-' || c == '.'; })) {
    return absl::OkStatus();
  }
  return Invalid(
      "the collection name {} is not valid; expected 1 to {} ASCII letters, digits, '_', '-' and '.', starting with a "
      "letter, a digit or '_'",
      Quote(name), limits::kCollectionNameBytes);
}

std::string NewDatabaseName(const std::string& name) {
  std::random_device random;
  return fmt::format("{}@{:08x}{:08x}", name, random(), random());
}

}  // namespace

absl::StatusOr<std::unique_ptr<Catalog>> Catalog::Open(Store* store, const CollectionOptions& options,
                                                       Observer* observer) {
  std::unique_ptr<Catalog> catalog(new Catalog(store, options, observer));
  KNN_ASSIGN_OR_RETURN(const std::vector<std::string> databases, store->List());
  for (const std::string& database : databases) {
    const std::string name = database.substr(0, database.find('@'));
    if (const auto other = catalog->entries_.find(name); other != catalog->entries_.end()) {
      return Error(absl::StatusCode::kFailedPrecondition, "both {} and {} hold collection {}; move one of them away",
                   other->second.database, database, Quote(name));
    }
    catalog->entries_.emplace(name, catalog->OpenEntry(name, database));
  }
  return catalog;
}

Catalog::Entry Catalog::OpenEntry(const std::string& name, const std::string& database) {
  absl::StatusOr<std::unique_ptr<Database>> opened = store_.Open(database);
  Entry entry{
      .database = database,
      .collection = opened.ok() ? Collection::Open(name, *std::move(opened), options_, &observer_) : opened.status()};
  if (entry.collection.ok()) {
    observer_.OnOpen(name);
  } else {
    entry.collection = At(fmt::format("collection {} could not be opened", Quote(name)), entry.collection.status());
    observer_.OnError(name, entry.collection.status());
  }
  return entry;
}

absl::StatusOr<std::shared_ptr<Collection>> Catalog::Create(const std::string& name, const v1::CollectionSpec& spec) {
  KNN_RETURN_IF_ERROR(CheckName(name));
  KNN_ASSIGN_OR_RETURN(const v1::CollectionSpec resolved, ResolveSpec(spec));
  const std::lock_guard change_lock(change_mutex_);
  if (entries_.contains(name))
    return Error(absl::StatusCode::kAlreadyExists, "collection {} already exists", Quote(name));
  if (entries_.size() >= limits::kCollections) {
    return Error(absl::StatusCode::kResourceExhausted, "there are already {} collections, the limit", entries_.size());
  }
  const std::string database = NewDatabaseName(name);
  const absl::Status created = store_.Create(database, Ledger::FirstBatch(name, resolved));
  const Entry entry = created.ok() ? OpenEntry(name, database) : Entry{.database = database, .collection = created};
  if (entry.collection.ok()) {
    const std::lock_guard lock(mutex_);
    entries_.emplace(name, entry);
  } else {
    store_.Destroy(database).IgnoreError();  // The first error is the one to report.
  }
  return entry.collection;
}

absl::StatusOr<Catalog::Entry> Catalog::FindEntry(const std::string& name) const {
  {
    const std::lock_guard lock(mutex_);
    if (const auto found = entries_.find(name); found != entries_.end()) return found->second;
  }
  if (name.empty()) return Invalid("no collection was named; set collection");
  return Error(absl::StatusCode::kNotFound, "there is no collection {}", Quote(name));
}

absl::StatusOr<std::shared_ptr<Collection>> Catalog::Find(const std::string& name) const {
  KNN_ASSIGN_OR_RETURN(Entry entry, FindEntry(name));
  return std::move(entry.collection);
}

absl::Status Catalog::Drop(const std::string& name) {
  Entry entry;  // Outlives the locks, as letting go of a collection may wait for its build.
  const std::lock_guard change_lock(change_mutex_);
  KNN_ASSIGN_OR_RETURN(entry, FindEntry(name));
  if (entry.collection.ok()) (*entry.collection)->Close();
  KNN_RETURN_IF_ERROR(store_.Destroy(entry.database));
  observer_.OnDrop(name);
  const std::lock_guard lock(mutex_);
  entries_.erase(name);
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
    described.set_failure(std::string(collection.status().message()));
  }
  return list;
}

}  // namespace knn
