#include "core/search/filter_cache.h"

namespace knn {
namespace {

constexpr size_t kMostMasks = 16;

}  // namespace

std::shared_ptr<const RowMask> FilterCache::Match(const Points& points, const Filter& filter) {
  {
    const std::lock_guard lock(mutex_);
    for (const auto& [key, mask] : masks_) {
      if (key == filter.key()) return mask;
    }
  }
  auto mask = std::make_shared<const RowMask>(filter.Match(points, [&]() -> const AttributeIndex& {
    std::call_once(indexed_, [&] { attributes_.emplace(points); });
    return *attributes_;
  }));
  const std::lock_guard lock(mutex_);
  if (masks_.size() == kMostMasks) masks_.pop_back();
  masks_.emplace_front(filter.key(), mask);
  return mask;
}

}  // namespace knn
