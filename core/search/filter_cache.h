#pragma once

#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>

#include "core/data/filter.h"

namespace knn {

// The rows of one segment that pass its latest filters. Its attributes are indexed at the first filter on any of them.
// Thread-safe.
class FilterCache {
 public:
  // The points must be the same at every call.
  std::shared_ptr<const RowMask> Match(const Points& points, const Filter& filter);

 private:
  std::once_flag indexed_;
  std::optional<AttributeIndex> attributes_;

  std::mutex mutex_;                                                          // Guards masks_.
  std::deque<std::pair<std::string, std::shared_ptr<const RowMask>>> masks_;  // The newest first.
};

}  // namespace knn
