#include "core/store/data_folder.h"

#include <fcntl.h>
#include <rocksdb/env.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <system_error>

#include "core/data/status.h"
#include "core/store/ledger.h"

namespace knn {
namespace {

namespace fs = std::filesystem;

// The version is in the name of an empty file, which cannot be torn or damaged.
constexpr std::string_view kFormatPrefix = "format-";

absl::Status Check(std::error_code error, std::string_view action, const fs::path& path) {
  if (!error) return absl::OkStatus();
  return Error(absl::StatusCode::kUnavailable, "cannot {} {}: {}", action, path.string(), error.message());
}

absl::Status Sync(rocksdb::Env& env, const fs::path& folder) {
  std::unique_ptr<rocksdb::Directory> directory;
  KNN_RETURN_IF_ERROR(ToStatus(env.NewDirectory(folder, &directory)));
  return ToStatus(directory->Fsync());
}

// Makes the folder and its parents, each durably, with access for the owner alone.
absl::Status MakeFolder(rocksdb::Env& env, const fs::path& folder) {
  std::error_code error;
  if (fs::is_directory(folder, error)) {
    // Whoever made it may not have synced it. Its parent may be closed to this user.
    Sync(env, folder.parent_path()).IgnoreError();
    return absl::OkStatus();
  }
  KNN_RETURN_IF_ERROR(MakeFolder(env, folder.parent_path()));
  if (const absl::Status status = ToStatus(env.CreateDirIfMissing(folder)); !status.ok()) {
    return At("cannot create " + folder.string(), status);
  }
  fs::permissions(folder, fs::perms::owner_all, error);
  KNN_RETURN_IF_ERROR(Check(error, "create", folder));
  return Sync(env, folder.parent_path());
}

absl::Status RemoveAll(rocksdb::Env& env, const fs::path& path) {
  std::error_code error;
  const fs::file_status status = fs::symlink_status(path, error);
  if (status.type() == fs::file_type::not_found) return absl::OkStatus();
  if (!fs::is_directory(status)) return ToStatus(env.DeleteFile(path));
  std::vector<std::string> entries;
  KNN_RETURN_IF_ERROR(ToStatus(env.GetChildren(path, &entries)));
  for (const std::string& entry : entries) KNN_RETURN_IF_ERROR(RemoveAll(env, path / entry));
  return ToStatus(env.DeleteDir(path));
}

}  // namespace

absl::StatusOr<std::unique_ptr<DataFolder>> DataFolder::Open(rocksdb::Env* env, const fs::path& path) {
  std::error_code error;
  const fs::path absolute = fs::absolute(path, error);
  KNN_RETURN_IF_ERROR(Check(error, "find", path));
  KNN_RETURN_IF_ERROR(MakeFolder(*env, absolute));
  std::unique_ptr<DataFolder> folder(new DataFolder(env, absolute));
  KNN_RETURN_IF_ERROR(folder->Lock());
  KNN_RETURN_IF_ERROR(folder->CheckFormat());
  if (const std::string format = fmt::format("{}{}", kFormatPrefix, Ledger::kFormatVersion); !folder->Has(format)) {
    KNN_RETURN_IF_ERROR(ToStatus(rocksdb::WriteStringToFile(env, "", folder->PathOf(format))));
  }
  KNN_RETURN_IF_ERROR(folder->Secure());
  return folder;
}

DataFolder::~DataFolder() {
  if (lock_ >= 0) close(lock_);
}

absl::Status DataFolder::Lock() {
  lock_ = open(path_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (lock_ >= 0 && flock(lock_, LOCK_EX | LOCK_NB) == 0) return absl::OkStatus();
  if (errno != EWOULDBLOCK) return Check({errno, std::generic_category()}, "lock", path_);
  return Error(absl::StatusCode::kFailedPrecondition, "the data folder {} is in use by another knnd", path_.string());
}

absl::Status DataFolder::CheckFormat() const {
  KNN_ASSIGN_OR_RETURN(const std::vector<std::string> entries, List());
  for (const std::string_view entry : entries) {
    if (!entry.starts_with(kFormatPrefix)) continue;
    uint32_t version = 0;
    const auto [end, error] = std::from_chars(entry.begin() + kFormatPrefix.size(), entry.end(), version);
    if (error != std::errc() || end != entry.end()) continue;  // A collection's name can start in the same way.
    if (const absl::Status status = Ledger::CheckFormat(version); !status.ok()) {
      return At(fmt::format("the data folder {} needs another version of knnd", path_.string()), status);
    }
  }
  return absl::OkStatus();
}

bool DataFolder::Has(const std::string& entry) const { return !env_.FileExists(PathOf(entry)).IsNotFound(); }

absl::StatusOr<std::vector<std::string>> DataFolder::List() const {
  std::vector<std::string> entries;
  KNN_RETURN_IF_ERROR(ToStatus(env_.GetChildren(path_, &entries)));
  std::ranges::sort(entries);
  return entries;
}

absl::Status DataFolder::Rename(const std::string& from, const std::string& to) {
  if (Has(from)) {
    const std::lock_guard lock(mutex_);
    is_synced_ = false;
    KNN_RETURN_IF_ERROR(ToStatus(env_.RenameFile(PathOf(from), PathOf(to))));
  }
  return Secure();
}

absl::Status DataFolder::Secure() {
  const std::lock_guard lock(mutex_);
  if (!is_synced_) KNN_RETURN_IF_ERROR(Sync(env_, path_));
  is_synced_ = true;
  return absl::OkStatus();
}

absl::Status DataFolder::Remove(const std::string& entry) const { return RemoveAll(env_, path_ / entry); }

}  // namespace knn
