// Data folders to damage and to compare.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "tests/harness/scratch_dir.h"
#include "tests/storage/subject.h"

namespace knn::testing {

// Each file's bytes, and each folder, by its path within `folder`.
using Files = std::map<std::string, std::string>;
Files FilesIn(const std::filesystem::path& folder);

// The entries of a folder whose names contain `part`, in order.
std::vector<std::filesystem::path> Named(const std::filesystem::path& folder, const std::string& part);

void Flip(const std::filesystem::path& file, size_t offset, uint8_t bits = 0xff);

// Points with ids of 4 digits from `first` on, each with 64 values that do not compress.
Request UpsertOf(const std::string& collection, size_t first, size_t count, const std::string& label);

// A data folder as a kill leaves it. The collection "hurt" has a table with its settings, one of several blocks of
// points, one that changes some of those, and a log of kLogged writes. There is also a collection
// "sound", and an alias of each. Each instance is a new copy.
class CrashedFolder {
 public:
  static constexpr size_t kLogged = 6;

  CrashedFolder();

  // What it holds, but for the last few writes.
  static Facts FactsWithout(size_t writes);

  const std::filesystem::path& root() const { return scratch_.path(); }
  std::filesystem::path path() const { return root() / "data"; }
  std::filesystem::path hurt() const { return Named(path(), "hurt@").at(0); }
  std::filesystem::path aliases() const { return path() / "aliases.rocksdb"; }
  std::filesystem::path log() const { return Named(hurt(), ".log").back(); }
  std::filesystem::path table(size_t number) const { return Named(hurt(), ".sst").at(number); }

 private:
  ScratchDir scratch_;
};

}  // namespace knn::testing
