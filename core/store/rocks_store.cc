#include "core/store/rocks_store.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <utility>

#include "core/data/status.h"
#include "core/store/rocks_database.h"

namespace knn {
namespace {

namespace fs = std::filesystem;

// A database is made and removed under the second ending, and renamed in between.
constexpr std::string_view kWhole = ".rocksdb";
constexpr std::string_view kPartial = ".rocksdb-partial";

std::error_code LastError() { return {errno, std::generic_category()}; }

absl::Status Check(std::error_code error, std::string_view action, const fs::path& path) {
  if (!error) return absl::OkStatus();
  return Error(absl::StatusCode::kUnavailable, "cannot {} {}: {}", action, path.string(), error.message());
}

// An open folder.
class Folder {
 public:
  explicit Folder(fs::path path)
      : path_(std::move(path)), fd_(open(path_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)) {
    if (fd_ < 0) error_ = LastError();
  }
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;
  ~Folder() {
    if (fd_ >= 0) close(fd_);
  }

  const fs::path& path() const { return path_; }

  // Holds until the folder is closed or the process ends.
  absl::Status Lock() const {
    KNN_RETURN_IF_ERROR(Check(error_, "open", path_));
    if (flock(fd_, LOCK_EX | LOCK_NB) == 0) return absl::OkStatus();
    if (errno != EWOULDBLOCK) return Check(LastError(), "lock", path_);
    return Error(absl::StatusCode::kFailedPrecondition, "the data folder {} is in use by another knnd", path_.string());
  }

  // Makes the names in the folder durable.
  absl::Status Sync() const {
    KNN_RETURN_IF_ERROR(Check(error_, "open", path_));
    return fsync(fd_) == 0 ? absl::OkStatus() : Check(LastError(), "sync", path_);
  }

 private:
  fs::path path_;
  int fd_;
  std::error_code error_;
};

class RocksStore final : public Store {
 public:
  explicit RocksStore(const fs::path& folder) : folder_(folder) {}

  absl::Status Start() {
    KNN_RETURN_IF_ERROR(folder_.Lock());
    KNN_ASSIGN_OR_RETURN(const std::vector<std::string> leftovers, NamesEnding(kPartial));
    for (const std::string& name : leftovers) KNN_RETURN_IF_ERROR(RemovePartial(name));
    return absl::OkStatus();
  }

  absl::StatusOr<std::vector<std::string>> List() override { return NamesEnding(kWhole); }

  absl::StatusOr<std::unique_ptr<Database>> Draft(const std::string& name) override {
    return opener_.Open(PathOf(name, kPartial), /*create=*/true);
  }

  absl::Status Publish(const std::string& name) override { return Rename(name, kPartial, kWhole); }

  absl::StatusOr<std::unique_ptr<Database>> Open(const std::string& name) override {
    return opener_.Open(PathOf(name, kWhole), /*create=*/false);
  }

  absl::Status Destroy(const std::string& name) override {
    KNN_RETURN_IF_ERROR(Rename(name, kWhole, kPartial));
    return RemovePartial(name);
  }

 private:
  fs::path PathOf(const std::string& name, std::string_view ending) const {
    return folder_.path() / (name + std::string(ending));
  }

  absl::StatusOr<std::vector<std::string>> NamesEnding(std::string_view ending) const {
    std::vector<std::string> names;
    std::error_code error;
    for (fs::directory_iterator at(folder_.path(), error), end; !error && at != end; at.increment(error)) {
      if (at->path().extension() == ending) names.push_back(at->path().stem());
    }
    KNN_RETURN_IF_ERROR(Check(error, "list", folder_.path()));
    return names;
  }

  // Renaming what is already renamed succeeds, so a call that failed later on can be repeated.
  absl::Status Rename(const std::string& name, std::string_view from, std::string_view to) const {
    std::error_code error;
    fs::rename(PathOf(name, from), PathOf(name, to), error);
    if (error != std::errc::no_such_file_or_directory) KNN_RETURN_IF_ERROR(Check(error, "rename", PathOf(name, from)));
    return folder_.Sync();
  }

  absl::Status RemovePartial(const std::string& name) const {
    std::error_code error;
    fs::remove_all(PathOf(name, kPartial), error);
    return Check(error, "remove", PathOf(name, kPartial));
  }

  Folder folder_;
  RocksOpener opener_;
};

// Makes the folder and its parents, each durably, with access for the owner alone.
absl::Status MakeFolder(const fs::path& folder) {
  std::error_code error;
  if (fs::is_directory(folder, error)) return absl::OkStatus();
  KNN_RETURN_IF_ERROR(MakeFolder(folder.parent_path()));
  if (fs::create_directory(folder, error)) fs::permissions(folder, fs::perms::owner_all, error);
  KNN_RETURN_IF_ERROR(Check(error, "create", folder));
  return Folder(folder.parent_path()).Sync();
}

}  // namespace

absl::StatusOr<std::unique_ptr<Store>> OpenRocksStore(const fs::path& folder) {
  std::error_code error;
  const fs::path absolute = fs::absolute(folder, error);
  KNN_RETURN_IF_ERROR(Check(error, "find", folder));
  KNN_RETURN_IF_ERROR(MakeFolder(absolute));
  auto store = std::make_unique<RocksStore>(absolute);
  KNN_RETURN_IF_ERROR(store->Start());
  return store;
}

}  // namespace knn
