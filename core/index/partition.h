// Dividing rows in two, again and again, down to single blocks.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <span>
#include <vector>

#include "absl/functional/function_ref.h"
#include "core/index/index.h"

namespace knn {

// The value that a row is split by, above its number, so that ordering integers orders the rows.
using Entry = uint64_t;

inline Entry MakeEntry(float value, uint32_t row) {
  const auto bits = std::bit_cast<uint32_t>(value);
  return Entry{bits ^ ((0 - (bits >> 31)) | 0x80000000)} << 32 | row;
}
inline float ValueOf(Entry entry) {
  const auto bits = static_cast<uint32_t>(entry >> 32);
  return std::bit_cast<float>(bits ^ (((bits >> 31) - 1) | 0x80000000));
}
inline uint32_t RowOf(Entry entry) { return static_cast<uint32_t>(entry); }

// Every so many entries are enough to choose a split by.
inline size_t SampleStep(std::span<const Entry> entries) { return std::max<size_t>(entries.size() / 64, 3); }

// Gives each of over a block of entries the value to split it by, and returns a row that the split turns on. Called
// from any thread.
using SplitPolicy = absl::FunctionRef<uint32_t(std::span<Entry> entries)>;

// A binary tree over blocks of rows.
struct Partition {
  // Blocks [first, last), divided before block `cut` unless there is only one.
  struct Part {
    uint32_t size() const { return last - first; }

    uint32_t first;
    uint32_t last;
    uint32_t cut;
    uint32_t pivot;  // Of the split that made the part.
  };

  Part Left(Part part) const { return {part.first, part.cut, cuts[part.cut].left, cuts[part.cut].pivot}; }
  Part Right(Part part) const { return {part.cut, part.last, cuts[part.cut].right, cuts[part.cut].pivot}; }

  // Each boundary between blocks is the cut of exactly one part, so it can name the cuts of that part's halves.
  struct Cuts {
    uint32_t left = 0;
    uint32_t right = 0;
    uint32_t pivot = 0;
  };

  Part root;
  std::vector<Cuts> cuts;
  Buffer<uint32_t> order;  // The rows, block after block.
};

// Splits rows, at least one, down to single blocks. Each cut is at the block boundary that leaves about the least
// variance in the halves. Neither half gets under a sixteenth, so the depth is logarithmic whatever the data.
Partition Split(size_t rows, SplitPolicy policy);

}  // namespace knn
