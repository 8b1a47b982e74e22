#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>

#include "core/store/rocks_options.h"

namespace knn::testing {

// A disk under a real folder that can fail, and that knows what has been synced. It promises only what POSIX does: the
// sync of a file covers its bytes, and that of a folder its names. Each change or sync is one step. Thread-safe.
class FaultyDisk {
 public:
  enum class Fault {
    kNone,
    kFull,        // Nothing can be made or grow.
    kWritesFail,  // Every change fails.
    kSyncsFail,   // Changes are made, but every sync fails.
    kHalfFail,    // Any step fails with even odds.
  };
  enum class Lie { kNone, kFileSyncs, kFolderSyncs };  // Those that succeed and do nothing.

  // What is in `root` now counts as synced.
  FaultyDisk(const std::filesystem::path& root, uint32_t seed, Lie lie = Lie::kNone);
  ~FaultyDisk();

  // The write buffer is the smallest that RocksDB takes.
  RocksSettings settings() const;

  // The fault holds for `steps` steps, once `after` more have passed. It replaces any earlier one.
  void Plan(Fault fault, size_t after = 0, size_t steps = SIZE_MAX);
  // From `after` more steps on, every step fails and does nothing, as if the process had died.
  void DieAfter(size_t after);
  bool is_dead() const;
  size_t steps() const;
  size_t failed_steps() const;

  // Ends the faults. What was not synced can still be read.
  void Revive();
  // The same, but no file may be open. Leaves in the folder what a power cut might. Each folder keeps the first few of
  // its unsynced changes, and each file the start of its unsynced bytes; in a log or a table those may have holes.
  void LosePower();

 private:
  class Model;
  class Restless;

  std::shared_ptr<Model> model_;
  std::unique_ptr<rocksdb::Env> env_;
};

}  // namespace knn::testing
