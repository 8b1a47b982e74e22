// Dividing rows by k-d splits, down to single blocks.
#pragma once

#include <cstdint>
#include <vector>

#include "core/index/index.h"

namespace knn {

// A binary tree over blocks of rows.
struct Partition {
  // Blocks [first, last), divided before block `cut` unless there is only one.
  struct Part {
    uint32_t size() const { return last - first; }

    uint32_t first;
    uint32_t last;
    uint32_t cut;
  };

  Part Left(Part part) const { return {part.first, part.cut, cuts[part.cut].left}; }
  Part Right(Part part) const { return {part.cut, part.last, cuts[part.cut].right}; }

  // Each boundary between blocks is the cut of exactly one part, so it can name the cuts of that part's halves.
  struct Cuts {
    uint32_t left = 0;
    uint32_t right = 0;
  };

  Part root;
  std::vector<Cuts> cuts;
  Buffer<uint32_t> order;  // The rows, block after block.
};

// Splits each part across its axis of greatest variance, at a block boundary. Neither half gets under a sixteenth, so
// the depth is logarithmic whatever the data. There must be at least one row.
Partition SplitByAxes(const Matrix& rows);

}  // namespace knn
