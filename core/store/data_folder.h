#pragma once

#include <filesystem>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/store/rocks_options.h"

namespace knn {

// The folder that holds the databases, locked against other processes. Thread-safe.
class DataFolder {
 public:
  // Makes it if need be. One of a newer format is refused before anything in it changes. `env` must outlive it.
  static absl::StatusOr<std::unique_ptr<DataFolder>> Open(rocksdb::Env* env, const std::filesystem::path& path);

  DataFolder(const DataFolder&) = delete;
  DataFolder& operator=(const DataFolder&) = delete;
  ~DataFolder();

  std::string PathOf(const std::string& entry) const { return path_ / entry; }
  bool Has(const std::string& entry) const;
  // In order.
  absl::StatusOr<std::vector<std::string>> List() const;

  // Returns once the new name is on disk. Renaming what is already renamed succeeds, so a failed call can be repeated.
  absl::Status Rename(const std::string& from, const std::string& to);
  // Returns once every name that List shows is on disk. It costs nothing unless a Rename has failed.
  absl::Status Secure();
  // Removes an entry, if it is there, with all that is in it.
  absl::Status Remove(const std::string& entry) const;

 private:
  DataFolder(rocksdb::Env* env, std::filesystem::path path) : env_(*env), path_(std::move(path)) {}

  absl::Status Lock();
  absl::Status CheckFormat() const;

  rocksdb::Env& env_;
  const std::filesystem::path path_;
  int lock_ = -1;

  std::mutex mutex_;        // Guards is_synced_.
  bool is_synced_ = false;  // An earlier process may have died between a rename and its sync.
};

}  // namespace knn
