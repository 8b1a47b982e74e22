#pragma once

#include <span>

#include "absl/container/inlined_vector.h"
#include "core/search/snapshot.h"

namespace knn {

// The points that some neighbours refer to, which must outlive it.
class Sources {
 public:
  // NOLINTNEXTLINE(google-explicit-constructor)
  Sources(const Snapshot& snapshot) : target_count_(snapshot.schema().target_count()) {
    for (const SegmentView& view : snapshot.views()) points_.push_back(&view.segment().points());
  }
  Sources(std::span<const Points> all, size_t target_count) : target_count_(target_count) {
    for (const Points& points : all) points_.push_back(&points);
  }

  const Points& points(RowRef ref) const { return *points_[ref.source]; }
  std::span<const Points* const> all() const { return points_; }
  size_t target_count() const { return target_count_; }

 private:
  absl::InlinedVector<const Points*, 8> points_;
  size_t target_count_;
};

}  // namespace knn
