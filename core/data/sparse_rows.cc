#include "core/data/sparse_rows.h"

#include <algorithm>

namespace knn {

SparseRows SparseRows::Gather(std::span<const SparseRows* const> sources, std::span<const RowRef> refs) {
  SparseRows out;
  if (std::ranges::all_of(sources, [](const SparseRows* source) { return source->ends.empty(); })) return out;
  out.ends.reserve(refs.size());
  size_t entries = 0;
  for (const RowRef ref : refs) {
    const SparseRows& source = *sources[ref.source];
    if (!source.indices.empty()) entries += source.end(ref.row) - source.begin(ref.row);
  }
  out.indices.reserve(entries);
  out.values.reserve(entries);
  for (const RowRef ref : refs) {
    const SparseRows& source = *sources[ref.source];
    for (size_t entry = source.begin(ref.row); entry < source.end(ref.row); ++entry) {
      if (source.indices.empty()) {
        out.tokens.push_back(source.tokens[entry]);
      } else {
        out.indices.push_back(source.indices[entry]);
        out.values.push_back(source.values[entry]);
      }
    }
    out.EndRow();
  }
  return out;
}

}  // namespace knn
