#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>

namespace knn {

// The tightest limits of a process's control groups and their ancestors, in version 1 or 2.
struct CgroupLimits {
  // Of this process. `root` is where /proc and the groups' mounts are found.
  static CgroupLimits Read(const std::filesystem::path& root = "/");

  std::optional<size_t> memory_bytes;
  std::optional<size_t> cores;  // The CPU quota, rounded up.
};

}  // namespace knn
