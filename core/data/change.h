#pragma once

#include <memory>

#include "core/data/points.h"

namespace knn {

// One write, with everything settled: applying it to the same points always gives the same result.
struct Change {
  // The ids of the points that it removes or replaces.
  const TextColumn& ids() const { return upserts ? upserts->ids : deletes; }

  // One of these is set. Ids are in order, with none twice.
  std::shared_ptr<const Points> upserts;
  TextColumn deletes;
  bool deletes_all = false;
};

}  // namespace knn
