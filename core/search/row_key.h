#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string_view>

#include "core/data/points.h"

namespace knn {

// The same from one run to the next, which Abseil's hash is not.
template <typename Values>
uint64_t HashOf(const Values& values) {
  const std::span<const std::byte> bytes = std::as_bytes(std::span(values));
  return std::hash<std::string_view>()({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
}

// A hash of a row's raw features.
inline uint64_t KeyOf(const Rows& rows, size_t row) {
  uint64_t key = !rows.strings.empty()  ? HashOf(rows.strings[row])
                 : rows.vectors.empty() ? HashOf(rows.numbers_of(row))
                                        : HashOf(rows.vector(row));
  const auto add = [&key](uint64_t hash) { key = key * 0x9E3779B97F4A7C15 + hash; };
  for (const CodedColumn& column : rows.categories) add(column.has(row) ? HashOf(column[row]) : 0);
  if (const SparseRows& sparse = rows.sparse; !sparse.ends.empty()) {
    for (size_t entry = sparse.begin(row); entry < sparse.end(row); ++entry) add(sparse.HashOf(entry));
    if (!sparse.values.empty()) add(HashOf(std::span(sparse.values).first(sparse.end(row)).subspan(sparse.begin(row))));
  }
  return key;
}

}  // namespace knn
