#pragma once

#include <cstdint>
#include <span>

#include "core/data/buffer.h"

namespace knn {

// The rows that have each key, in flat arrays of at most 8 bytes a row. A key's high bits pick a slot, and its low bits
// are kept above each row's number, to tell the keys of a slot apart. Immutable.
class HashTable {
 public:
  struct Sizes {
    size_t buckets = 0;
    size_t largest = 0;
  };

  HashTable() = default;
  // A key for each row, of which there are at least two. Their bits are evenly spread.
  explicit HashTable(std::span<const uint32_t> keys);

  // A lookup takes two steps, so that many can wait for memory at once.
  void PrefetchSlot(uint32_t key) const { Prefetch(&starts_[SlotOf(key)]); }
  std::span<const uint32_t> EntriesOf(uint32_t key) const {
    return {entries_.data() + starts_[SlotOf(key)], entries_.data() + starts_[SlotOf(key) + 1]};
  }
  // Writes the rows of those entries that have the key and whose bit in `wanted` is set, clears their bits, and returns
  // their number. `rows` has room for one more. The bits are as in a RowMask.
  size_t TakeNew(std::span<const uint32_t> entries, uint32_t key, uint32_t* wanted, uint32_t* rows) const;

  Sizes sizes() const { return sizes_; }
  size_t bytes() const { return BytesOf(starts_) + BytesOf(entries_); }
  void Transfer(auto& archive) { archive(row_bits_, starts_, entries_, sizes_); }

 private:
  uint32_t SlotOf(uint32_t key) const { return uint64_t{key} >> (33 - row_bits_); }

  int row_bits_ = 1;
  Buffer<uint32_t> starts_;
  Buffer<uint32_t> entries_;
  Sizes sizes_;
};

}  // namespace knn
