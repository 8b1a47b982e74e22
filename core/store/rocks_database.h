#pragma once

#include <memory>
#include <string>

#include "core/store/rocks_options.h"
#include "core/store/store.h"

namespace knn {

// The keys of these databases must sort before kChainPrefix.

// Makes an empty database in a folder that does not exist yet.
absl::StatusOr<std::unique_ptr<Database>> CreateRocksDatabase(const rocksdb::Options& options, std::string folder);

// DATA_LOSS if an acknowledged write is missing. No file changes before the first Write.
absl::StatusOr<std::unique_ptr<Database>> OpenRocksDatabase(const rocksdb::Options& options, std::string folder);

}  // namespace knn
