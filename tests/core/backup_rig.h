// Backups as strings.
#pragma once

#include <string>
#include <string_view>

#include "core/collection/backup.h"
#include "tests/core/rig.h"

namespace knn::testing {

inline std::string BackupOf(const Collection& collection) {
  std::string bytes;
  Must(WriteBackup("c", *collection.state(), [&](std::string_view part) {
    bytes += part;
    return absl::OkStatus();
  }));
  return bytes;
}

// Hands the bytes over `step` at a time.
inline absl::Status Restore(Catalog& catalog, const std::string& name, std::string_view bytes, size_t step = 1000) {
  const auto next = [&]() -> absl::StatusOr<std::string_view> {
    const std::string_view part = bytes.substr(0, step);
    bytes.remove_prefix(part.size());
    return part;
  };
  return catalog.Restore(name, next).status();
}

// Puts a backup of the rig's collection in its place.
inline void ReplaceWithBackup(Rig& rig, std::string_view bytes) {
  Must(rig.catalog().Drop("c"));
  Must(Restore(rig.catalog(), "c", bytes));
  rig.Restart();
}

}  // namespace knn::testing
