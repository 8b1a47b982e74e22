#include "core/search/id_cursor.h"

#include <algorithm>

namespace knn {

IdCursor::IdCursor(std::span<const SegmentView> views, std::string_view from) : views_(views) {
  for (uint32_t view = 0; view < views.size(); ++view) Push(view, views[view].segment().Seek(from, 0));
}

std::optional<RowRef> IdCursor::Next() {
  if (heap_.empty()) return std::nullopt;
  std::pop_heap(heap_.begin(), heap_.end());
  const Head head = heap_.back();
  heap_.pop_back();
  Push(head.view, head.rank + 1);
  return RowRef{head.view, views_[head.view].segment().RowAt(head.rank)};
}

void IdCursor::Push(uint32_t view, uint32_t rank) {
  const Segment& segment = views_[view].segment();
  while (rank < segment.size() && !views_[view].live().contains(segment.RowAt(rank))) ++rank;
  if (rank == segment.size()) return;
  heap_.push_back({segment.points().ids[segment.RowAt(rank)], view, rank});
  std::push_heap(heap_.begin(), heap_.end());
}

}  // namespace knn
