#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "core/features/archivable.h"
#include "core/features/embedding.h"
#include "core/search/lsh/family.h"

namespace knn {

struct Hash {
  uint32_t value;
  // If the family has neighbours: the second choice, and how far the row is from it.
  uint32_t other = 0;
  float margin = 0;
};

// Hash functions of a family, drawn independently. Immutable and thread-safe.
class Hasher : public Archivable {
 public:
  // The rows say only where the space's values lie. Their space must outlive the hasher.
  static std::unique_ptr<const Hasher> Draw(const Family& family, const Embedding& rows, size_t count, uint64_t seed);
  // The work of one hash of one row.
  static double WorkOf(const Family& family, const Embedding& rows);

  // Writes all the hashes of one row after another's. A few rows together are quicker than one by one.
  virtual void Apply(std::span<const Query> rows, Hash* out) const = 0;
  virtual size_t bytes() const = 0;
};

}  // namespace knn
