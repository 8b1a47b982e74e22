#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string_view>

#include "core/data/buffer.h"
#include "core/data/text_column.h"

namespace knn {

// Sparse vectors or token sets: the entries of one row after another's, each row's distinct and in ascending order.
struct SparseRows {
  // The chosen rows in order.
  static SparseRows Gather(std::span<const SparseRows* const> sources, std::span<const RowRef> refs);

  // A row's entries are [begin, end).
  size_t begin(size_t row) const { return row == 0 ? 0 : ends[row - 1]; }
  size_t end(size_t row) const { return ends[row]; }
  size_t entry_count() const { return indices.size() + tokens.size(); }
  float value(size_t entry) const { return values.empty() ? 1 : values[entry]; }
  // The same on every run, for an entry's index or token.
  uint64_t HashOf(size_t entry) const {
    return std::hash<std::string_view>()(
        indices.empty() ? tokens[entry]
                        : std::string_view(reinterpret_cast<const char*>(&indices[entry]), sizeof(uint32_t)));
  }
  size_t bytes() const { return BytesOf(ends) + BytesOf(indices) + BytesOf(values) + tokens.bytes(); }

  // Call once a row's entries have been appended.
  void EndRow() { ends.push_back(entry_count()); }

  Buffer<size_t> ends;
  // An entry is an index with a value that is not 0, or else a token.
  Buffer<uint32_t> indices;
  Buffer<float> values;
  TextColumn tokens;
};

}  // namespace knn
