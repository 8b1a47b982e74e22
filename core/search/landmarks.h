#pragma once

#include <cstdint>

#include "core/features/embedding.h"

namespace knn {

// A few of a segment's rows, seen on a few axes: a very cheap guess at where a query lies. A batch that is answered in
// the order of its nearest landmarks finds much of what it reads still in cache. No answer depends on them. Immutable.
class Landmarks {
 public:
  // There is at least one row. `order` is as in BuiltFinder. Rows without positions have no landmarks.
  Landmarks(const Embedding& rows, std::span<const uint32_t> order);

  // Where near rows have near numbers, so do near landmarks.
  uint32_t Nearest(const Query& query) const;
  size_t bytes() const { return BytesOf(axes_) + BytesOf(blocks_); }

  Landmarks() = default;
  void Transfer(auto& archive) { archive(axes_, blocks_); }

 private:
  struct Axis {
    size_t number;
    double center;
    double scale;
  };

  void Sample(const Query& row, float* values) const;

  Buffer<Axis> axes_;
  // Each landmark's values times -2 and then its squared length, so that a product ranks them by distance.
  Buffer<float> blocks_;
};

}  // namespace knn
