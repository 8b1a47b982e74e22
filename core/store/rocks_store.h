#pragma once

#include <filesystem>
#include <memory>

#include "core/store/store.h"

namespace knn {

// A store in `folder`, which is made if need be, with one RocksDB database per collection so that damage and deletion
// stay local. It locks the folder, and fails if another process has.
absl::StatusOr<std::unique_ptr<Store>> OpenRocksStore(const std::filesystem::path& folder);

}  // namespace knn
