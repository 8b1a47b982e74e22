#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <random>
#include <string>
#include <vector>

namespace knn::testing {

// A file or a folder, as it is now and as it was last synced.
struct Inode {
  using Entries = std::map<std::string, std::shared_ptr<Inode>>;

  static std::shared_ptr<Inode> Folder();
  // All of it counts as synced.
  static std::shared_ptr<Inode> Read(const std::filesystem::path& path);

  const Entries& entries() const { return versions.back(); }
  // The entries, for one change that a power cut keeps or forgets whole.
  Entries& Change() { return versions.emplace_back(Entries(entries())); }
  void Sync();
  // Writes at `path` what a power cut might leave.
  void WriteSurvivor(const std::filesystem::path& path, std::mt19937& random) const;

  std::string bytes;
  std::string synced_bytes;
  std::vector<Entries> versions;  // A folder's, from the synced one on. A file has none.
};

}  // namespace knn::testing
