#include "core/store/aliases.h"

#include <algorithm>

#include "core/data/status.h"
#include "core/store/keys.h"
#include "core/store/ledger.h"

namespace knn {
namespace {

absl::StatusOr<bool> Exists(Store& store) {
  KNN_ASSIGN_OR_RETURN(const std::vector<std::string> databases, store.List());
  return std::ranges::count(databases, kAliasDatabase) > 0;
}

}  // namespace

absl::StatusOr<AliasTable> ReadAliases(Store& store) {
  KNN_ASSIGN_OR_RETURN(const bool exists, Exists(store));
  if (!exists) return AliasTable();
  KNN_ASSIGN_OR_RETURN(const std::unique_ptr<Database> database, store.Open(kAliasDatabase));
  KNN_ASSIGN_OR_RETURN(const std::optional<std::string> value, database->Get(kAliasesKey));
  store::v1::Aliases stored;
  if (!value || !stored.ParseFromString(*value)) return absl::DataLossError("the stored aliases are damaged");
  KNN_RETURN_IF_ERROR(Ledger::CheckFormat(stored.format_version()));
  return AliasTable(stored.databases().begin(), stored.databases().end());
}

absl::Status WriteAliases(Store& store, const AliasTable& aliases) {
  store::v1::Aliases stored;
  stored.set_format_version(Ledger::kFormatVersion);
  stored.mutable_databases()->insert(aliases.begin(), aliases.end());
  Batch batch;
  batch.Put(kAliasesKey, stored.SerializeAsString());
  KNN_ASSIGN_OR_RETURN(const bool exists, Exists(store));
  if (!exists) return store.Create(kAliasDatabase, batch);
  KNN_ASSIGN_OR_RETURN(const std::unique_ptr<Database> database, store.Open(kAliasDatabase));
  return database->Write(batch);
}

}  // namespace knn
