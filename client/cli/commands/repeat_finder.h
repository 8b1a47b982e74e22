#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "client/cli/files/scratch_file.h"

namespace knn::cli {

// Finds a text that comes twice among more than fit in memory, by sorting 128-bit hashes in runs on disk.
class RepeatFinder {
 public:
  struct Repeat {
    size_t first_place = 0;
    size_t second_place = 0;
  };

  explicit RepeatFinder(size_t run_length = size_t{1} << 18) : run_length_(run_length) {}

  // Places must rise.
  void Add(std::string_view text, size_t place);
  // The repeat whose second place is earliest. Call it once, after the last text.
  std::optional<Repeat> Finish();

 private:
  struct Entry {
    uint64_t high = 0;
    uint64_t low = 0;
    size_t place = 0;

    auto operator<=>(const Entry&) const = default;
  };
  class Run;

  void Sort();
  void Spill();

  size_t run_length_;
  std::vector<Entry> entries_;
  // Whole runs, each sorted.
  std::optional<ScratchFile> spilled_;
};

}  // namespace knn::cli
