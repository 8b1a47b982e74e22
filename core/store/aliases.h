#pragma once

#include <map>
#include <string>

#include "absl/status/statusor.h"
#include "core/store/store.h"

namespace knn {

// For each alias, the database of its collection.
using AliasTable = std::map<std::string, std::string>;

// The database that holds the table. No collection's database has this name. It is made with the first alias.
inline const std::string kAliasDatabase = "aliases";

absl::StatusOr<AliasTable> ReadAliases(Store& store);

// One synced, atomic write.
absl::Status WriteAliases(Store& store, const AliasTable& aliases);

}  // namespace knn
