#pragma once

#include <filesystem>
#include <memory>

#include "core/store/store.h"

namespace rocksdb {
struct Options;
}

namespace knn {

// Opens RocksDB databases that share one block cache and one budget for write buffers. Thread-safe.
class RocksOpener {
 public:
  RocksOpener();

  absl::StatusOr<std::unique_ptr<Database>> Open(const std::filesystem::path& folder, bool create) const;

 private:
  std::shared_ptr<const rocksdb::Options> options_;
};

}  // namespace knn
