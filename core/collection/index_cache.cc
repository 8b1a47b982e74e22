#include "core/collection/index_cache.h"

#include <algorithm>
#include <functional>
#include <random>
#include <utility>

#include "core/data/status.h"
#include "core/search/segment_archive.h"

namespace knn {

Snapshot IndexCache::Restore(std::shared_ptr<const Space> space, Points points) {
  const std::lock_guard lock(mutex_);
  held_.clear();
  Restorer restorer(std::move(space), std::move(points));
  // A name starts with its segment's size, and a snapshot has the largest first.
  std::vector<std::string> names = cache_->List();
  std::ranges::sort(names, std::greater());
  for (const std::string& name : names) held_[name] = restorer.Add(cache_->Read(name));
  return std::move(restorer).Finish();
}

bool IndexCache::Covers(const Snapshot& snapshot) {
  const std::lock_guard lock(mutex_);
  return std::ranges::all_of(snapshot.views().first(snapshot.sealed_count()), [&](const SegmentView& view) {
    return std::ranges::any_of(held_, [&](const auto& entry) { return entry.second.lock() == view.shared_segment(); });
  });
}

absl::Status IndexCache::Update(const Snapshot& snapshot) {
  const std::lock_guard lock(mutex_);
  std::vector<std::shared_ptr<const Segment>> lacking;
  for (const SegmentView& view : snapshot.views().first(snapshot.sealed_count()))
    lacking.push_back(view.shared_segment());
  std::erase_if(held_, [&](const auto& entry) {
    if (std::erase(lacking, entry.second.lock()) > 0) return false;
    cache_->Remove(entry.first);
    return true;
  });
  for (const std::shared_ptr<const Segment>& segment : lacking) {
    const std::string name = fmt::format("index-{:010}-{:08x}", segment->size(), std::random_device()());
    KNN_RETURN_IF_ERROR(cache_->Write(name, ArchiveSegment(*segment)));
    held_[name] = segment;
  }
  return absl::OkStatus();
}

}  // namespace knn
