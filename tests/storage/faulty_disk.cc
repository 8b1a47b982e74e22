#include "tests/storage/faulty_disk.h"

#include <rocksdb/file_system.h>

#include <algorithm>
#include <functional>
#include <mutex>
#include <utility>

#include "tests/storage/disk_image.h"

namespace knn::testing {

namespace fs = std::filesystem;
using rocksdb::FileOptions;
using rocksdb::IODebugContext;
using rocksdb::IOOptions;
using rocksdb::IOStatus;
using rocksdb::Slice;

// Makes each change both to the real folder, from which RocksDB reads, and to the inodes. Nothing is really synced.
class FaultyDisk::Model final : public rocksdb::FileSystemWrapper {
 public:
  Model(fs::path root, uint32_t seed, Lie lie)
      : FileSystemWrapper(Default()), root_(std::move(root)), lie_(lie), random_(seed), top_(Inode::Read(root_)) {}

  const char* Name() const override { return "FaultyDisk"; }

  IOStatus NewWritableFile(const std::string& path, const FileOptions& options,
                           std::unique_ptr<rocksdb::FSWritableFile>* file, IODebugContext* debug) override {
    return Do(
        Step::kGrow, [&] { return target()->NewWritableFile(path, options, file, debug); },
        [&] {
          if (!Find(path)) Link(path, std::make_shared<Inode>());
          Find(path)->bytes.clear();
          *file = std::make_unique<AppendedFile>(std::move(*file), this, Find(path));
        });
  }
  IOStatus ReopenWritableFile(const std::string& path, const FileOptions& options,
                              std::unique_ptr<rocksdb::FSWritableFile>* file, IODebugContext* debug) override {
    return Do(
        Step::kChange, [&] { return target()->ReopenWritableFile(path, options, file, debug); },
        [&] { *file = std::make_unique<AppendedFile>(std::move(*file), this, Find(path)); });
  }
  IOStatus NewRandomRWFile(const std::string& path, const FileOptions& options,
                           std::unique_ptr<rocksdb::FSRandomRWFile>* file, IODebugContext* debug) override {
    return Do(
        Step::kChange, [&] { return target()->NewRandomRWFile(path, options, file, debug); },
        [&] { *file = std::make_unique<OverwrittenFile>(std::move(*file), this, Find(path)); });
  }
  IOStatus NewDirectory(const std::string& path, const IOOptions& /*options*/,
                        std::unique_ptr<rocksdb::FSDirectory>* folder, IODebugContext* /*debug*/) override {
    const std::lock_guard lock(mutex_);
    const std::shared_ptr<Inode> inode = Find(path);
    if (!inode) return IOStatus::PathNotFound(path);
    *folder = std::make_unique<OpenFolder>(this, inode);
    return IOStatus::OK();
  }
  IOStatus CreateDir(const std::string& path, const IOOptions& options, IODebugContext* debug) override {
    return Do(
        Step::kGrow, [&] { return target()->CreateDir(path, options, debug); }, [&] { Link(path, Inode::Folder()); });
  }
  IOStatus CreateDirIfMissing(const std::string& path, const IOOptions& options, IODebugContext* debug) override {
    return fs::exists(path) ? IOStatus::OK() : CreateDir(path, options, debug);
  }
  IOStatus DeleteFile(const std::string& path, const IOOptions& options, IODebugContext* debug) override {
    return Do(Step::kChange, [&] { return target()->DeleteFile(path, options, debug); }, [&] { Unlink(path); });
  }
  IOStatus DeleteDir(const std::string& path, const IOOptions& options, IODebugContext* debug) override {
    return Do(Step::kChange, [&] { return target()->DeleteDir(path, options, debug); }, [&] { Unlink(path); });
  }
  IOStatus RenameFile(const std::string& from, const std::string& to, const IOOptions& options,
                      IODebugContext* debug) override {
    return Do(
        Step::kChange, [&] { return target()->RenameFile(from, to, options, debug); },
        [&] {
          Link(to, Find(from));
          if (ParentOf(from) != ParentOf(to)) return Unlink(from);
          ParentOf(from)->versions.back().erase(fs::path(from).filename());
        });
  }

 private:
  friend class FaultyDisk;
  enum class Step { kGrow, kChange, kSync };

  struct AppendedFile final : rocksdb::FSWritableFileOwnerWrapper {
    AppendedFile(std::unique_ptr<FSWritableFile> file, Model* disk, std::shared_ptr<Inode> inode)
        : FSWritableFileOwnerWrapper(std::move(file)), disk(*disk), inode(std::move(inode)) {}

    // In two steps, so that a fault can split it.
    IOStatus Append(const Slice& data, const IOOptions& options, IODebugContext* debug) override {
      const std::string_view all = data.ToStringView();
      for (const std::string_view half : {all.substr(0, all.size() / 2), all.substr(all.size() / 2)}) {
        IOStatus status =
            disk.Do(Step::kGrow, [&] { return target()->Append(half, options, debug); }, [&] { inode->bytes += half; });
        if (!status.ok()) return status;
      }
      return IOStatus::OK();
    }
    IOStatus Append(const Slice& data, const IOOptions& options, const rocksdb::DataVerificationInfo& /*checksum*/,
                    IODebugContext* debug) override {
      return Append(data, options, debug);
    }
    IOStatus Truncate(uint64_t size, const IOOptions& options, IODebugContext* debug) override {
      return disk.Do(
          Step::kChange, [&] { return target()->Truncate(size, options, debug); }, [&] { inode->bytes.resize(size); });
    }
    IOStatus Sync(const IOOptions& /*options*/, IODebugContext* /*debug*/) override { return disk.Sync(*inode); }
    IOStatus Fsync(const IOOptions& /*options*/, IODebugContext* /*debug*/) override { return disk.Sync(*inode); }

    Model& disk;
    std::shared_ptr<Inode> inode;
  };

  struct OverwrittenFile final : rocksdb::FSRandomRWFileOwnerWrapper {
    OverwrittenFile(std::unique_ptr<FSRandomRWFile> file, Model* disk, std::shared_ptr<Inode> inode)
        : FSRandomRWFileOwnerWrapper(std::move(file)), disk(*disk), inode(std::move(inode)) {}

    IOStatus Write(uint64_t offset, const Slice& data, const IOOptions& options, IODebugContext* debug) override {
      return disk.Do(
          Step::kChange, [&] { return target()->Write(offset, data, options, debug); },
          [&] { inode->bytes.replace(offset, data.size(), data.ToStringView()); });
    }
    IOStatus Sync(const IOOptions& /*options*/, IODebugContext* /*debug*/) override { return disk.Sync(*inode); }
    IOStatus Fsync(const IOOptions& /*options*/, IODebugContext* /*debug*/) override { return disk.Sync(*inode); }

    Model& disk;
    std::shared_ptr<Inode> inode;
  };

  struct OpenFolder final : rocksdb::FSDirectory {
    OpenFolder(Model* disk, std::shared_ptr<Inode> inode) : disk(*disk), inode(std::move(inode)) {}

    IOStatus Fsync(const IOOptions& /*options*/, IODebugContext* /*debug*/) override { return disk.Sync(*inode); }
    IOStatus Close(const IOOptions& /*options*/, IODebugContext* /*debug*/) override { return IOStatus::OK(); }

    Model& disk;
    std::shared_ptr<Inode> inode;
  };

  // Takes one step, unless it is to fail: `act` on the real folder, and then `note` on the inodes.
  IOStatus Do(Step step, const std::function<IOStatus()>& act, const std::function<void()>& note) {
    const std::lock_guard lock(mutex_);
    const size_t now = steps_++;
    const bool is_planned = now >= fault_from_ && now - fault_from_ < fault_steps_;
    const Fault fault = is_planned ? fault_ : Fault::kNone;
    if (now >= death_) return IOStatus::IOError("the process is dead");
    if (Fails(fault, step)) {
      ++failed_steps_;
      return fault == Fault::kFull ? IOStatus::NoSpace("No space left on device") : IOStatus::IOError("a faulty disk");
    }
    IOStatus status = act();
    if (status.ok()) note();
    return status;
  }

  bool Fails(Fault fault, Step step) {
    return (fault == Fault::kFull && step == Step::kGrow) ||
           fault == (step == Step::kSync ? Fault::kSyncsFail : Fault::kWritesFail) ||
           (fault == Fault::kHalfFail && random_() % 2 == 0);
  }

  IOStatus Sync(Inode& inode) {
    return Do(Step::kSync, IOStatus::OK, [&] {
      if (lie_ != (inode.versions.empty() ? Lie::kFileSyncs : Lie::kFolderSyncs)) inode.Sync();
    });
  }

  // These four need mutex_.
  std::shared_ptr<Inode> Find(const fs::path& path) const {
    std::shared_ptr<Inode> inode = top_;
    for (const fs::path& name : path.lexically_relative(root_)) {
      if (name == "." || name.empty()) continue;
      const auto found = inode->entries().find(name);
      if (found == inode->entries().end()) return nullptr;
      inode = found->second;
    }
    return inode;
  }
  std::shared_ptr<Inode> ParentOf(const fs::path& path) const { return Find(path.parent_path()); }
  void Link(const fs::path& path, const std::shared_ptr<Inode>& inode) const {
    ParentOf(path)->Change()[path.filename()] = inode;
  }
  void Unlink(const fs::path& path) const { ParentOf(path)->Change().erase(path.filename()); }

  const fs::path root_;
  const Lie lie_;

  std::mutex mutex_;  // Guards the rest.
  std::mt19937 random_;
  std::shared_ptr<Inode> top_;
  size_t steps_ = 0;
  size_t failed_steps_ = 0;
  Fault fault_ = Fault::kNone;
  size_t fault_from_ = 0;
  size_t fault_steps_ = 0;
  size_t death_ = SIZE_MAX;
};

// RocksDB rests for a second after each error in the background, which would be most of a test's time.
class FaultyDisk::Restless final : public rocksdb::EnvWrapper {
 public:
  explicit Restless(std::shared_ptr<Model> model) : EnvWrapper(rocksdb::NewCompositeEnv(model)) {
    file_system_ = std::move(model);
  }

  const char* Name() const override { return "Restless"; }
  void SleepForMicroseconds(int time) override { EnvWrapper::SleepForMicroseconds(std::min(time, 1000)); }
};

FaultyDisk::FaultyDisk(const fs::path& root, uint32_t seed, Lie lie)
    : model_(std::make_shared<Model>(root, seed, lie)), env_(std::make_unique<Restless>(model_)) {}

FaultyDisk::~FaultyDisk() = default;

RocksSettings FaultyDisk::settings() const { return {.env = env_.get(), .write_buffer_bytes = size_t{64} << 10}; }

void FaultyDisk::Plan(Fault fault, size_t after, size_t steps) {
  const std::lock_guard lock(model_->mutex_);
  model_->fault_ = fault;
  model_->fault_from_ = model_->steps_ + after;
  model_->fault_steps_ = steps;
}

void FaultyDisk::DieAfter(size_t after) {
  const std::lock_guard lock(model_->mutex_);
  model_->death_ = model_->steps_ + after;
}

bool FaultyDisk::is_dead() const {
  const std::lock_guard lock(model_->mutex_);
  return model_->steps_ > model_->death_;
}

size_t FaultyDisk::steps() const {
  const std::lock_guard lock(model_->mutex_);
  return model_->steps_;
}

size_t FaultyDisk::failed_steps() const {
  const std::lock_guard lock(model_->mutex_);
  return model_->failed_steps_;
}

void FaultyDisk::Revive() {
  const std::lock_guard lock(model_->mutex_);
  model_->fault_ = Fault::kNone;
  model_->death_ = SIZE_MAX;
}

void FaultyDisk::LosePower() {
  Revive();
  const std::lock_guard lock(model_->mutex_);
  for (const fs::path& entry : fs::directory_iterator(model_->root_)) fs::remove_all(entry);
  model_->top_->WriteSurvivor(model_->root_, model_->random_);
  model_->top_ = Inode::Read(model_->root_);
}

}  // namespace knn::testing
