#include "core/index/hash_table.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "core/data/row_mask.h"
#include "core/data/wide.h"

namespace knn {

HashTable::HashTable(std::span<const uint32_t> keys)
    : row_bits_(std::bit_width(keys.size() - 1)),
      starts_((size_t{1} << (row_bits_ - 1)) + 1, 0),
      entries_(keys.size()) {
  for (const uint32_t key : keys) ++starts_[SlotOf(key)];
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  for (uint32_t row = keys.size(); row-- > 0;) entries_[--starts_[SlotOf(keys[row])]] = keys[row] << row_bits_ | row;
  for (size_t slot = 0; slot + 1 < starts_.size(); ++slot) {
    const std::span<uint32_t> entries(entries_.data() + starts_[slot], entries_.data() + starts_[slot + 1]);
    if (!std::ranges::is_sorted(entries)) std::ranges::sort(entries);
    for (size_t i = 0, size = 0; i < entries.size(); ++i) {
      size = i > 0 && entries[i] >> row_bits_ == entries[i - 1] >> row_bits_ ? size + 1 : 1;
      sizes_.buckets += size == 1 ? 1 : 0;
      sizes_.largest = std::max(sizes_.largest, size);
    }
  }
}

KNN_WIDE size_t HashTable::TakeNew(std::span<const uint32_t> entries, uint32_t key, uint32_t* wanted,
                                   uint32_t* rows) const {
  const uint32_t tag = key << row_bits_;
  const uint32_t last_row = (uint32_t{1} << row_bits_) - 1;
  size_t count = 0;
  for (const uint32_t entry : entries) {
    const uint32_t row = entry ^ tag;
    if (row > last_row) continue;
    const uint32_t word = wanted[row / RowMask::kWordRows];
    wanted[row / RowMask::kWordRows] = word & ~(uint32_t{1} << row % RowMask::kWordRows);
    rows[count] = row;
    count += word >> row % RowMask::kWordRows & 1;
  }
  return count;
}

}  // namespace knn
