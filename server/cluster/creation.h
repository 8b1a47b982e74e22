// Making and deleting the collections of a cluster. A new one is a draft, which no call can reach, until it is whole.
#pragma once

#include <string>

#include "core/collection/backup_file.h"
#include "core/collection/seed.h"
#include "server/cluster/node.h"

namespace knn::cluster {

// These two are as Catalog's.
absl::StatusOr<v1::Collection> Create(Node& node, const std::string& name, Seed seed, Errand& errand);
absl::StatusOr<v1::Collection> Restore(Node& node, const std::string& name, ByteSource backup, Errand& errand);

// Takes a collection or a draft out of use, with its aliases, and tries to sweep it.
absl::Status Drop(Node& node, const std::string& uid, wire::Stage stage, Errand& errand);
// Deletes the logs of one that has been dropped, and then its entry.
absl::Status Sweep(Node& node, const std::string& uid, Errand& errand);

}  // namespace knn::cluster
