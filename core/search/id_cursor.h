#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "core/search/segment_view.h"

namespace knn {

// Walks the live rows of some segments in id order.
class IdCursor {
 public:
  // Starts at the first id that is not below `from`. The views must outlive the cursor.
  IdCursor(std::span<const SegmentView> views, std::string_view from);

  // The next row, with its view's position as the source.
  std::optional<RowRef> Next();

 private:
  struct Head {
    bool operator<(const Head& other) const { return id > other.id; }

    std::string_view id;
    uint32_t view;
    uint32_t rank;
  };

  // Adds to the heap the view's first live row from `rank` on.
  void Push(uint32_t view, uint32_t rank);

  std::span<const SegmentView> views_;
  std::vector<Head> heap_;
};

}  // namespace knn
