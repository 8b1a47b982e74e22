#include "core/search/segment.h"

#include <algorithm>
#include <array>
#include <utility>

#include "core/search/block_finder.h"
#include "core/search/scan_choice.h"

namespace knn {

std::shared_ptr<const Segment> Segment::Build(std::shared_ptr<const Space> space, std::shared_ptr<const Points> points,
                                              Kind kind, const KeyedGraph* earlier,
                                              std::optional<v1::Index::KindCase> tree) {
  const Embedding embedding(*space, points->rows);
  IndexChoice choice{.index = tree.value_or(v1::Index::kFlat), .reason = ""};
  BuiltFinder built = tree                  ? BuildBlockFinder(embedding, *tree)
                      : kind == Kind::kTail ? BuildQuickScan(embedding)
                                            : BuildFinder(embedding, earlier, choice);
  if (!built.order.empty()) {
    points = std::make_shared<Points>(Points::Gather(space->schema(), std::array{points.get()}, RefsOf(built.order)));
  }
  return std::make_shared<Segment>(std::move(space), std::move(points), kind, std::move(choice), std::move(built));
}

Segment::Segment(std::shared_ptr<const Space> space, std::shared_ptr<const Points> points, Kind kind,
                 IndexChoice choice, BuiltFinder built)
    : space_(std::move(space)),
      points_(std::move(points)),
      kind_(kind),
      embedding_(*space_, points_->rows),
      choice_(std::move(choice)),
      finder_(std::move(built.finder)),
      ranks_(std::move(built.order)),
      rows_(ranks_.size()) {
  for (uint32_t row = 0; row < ranks_.size(); ++row) rows_[ranks_[row]] = row;
}

uint32_t Segment::Seek(std::string_view id, uint32_t from) const {
  const auto is_below = [&](size_t rank) { return points_->ids[RowAt(rank)] < id; };
  size_t low = from;
  size_t high = from;
  for (size_t step = 1; high < size() && is_below(high); step *= 2) {
    low = high + 1;
    high += step;
  }
  for (high = std::min(high, size()); low < high;) {
    const size_t middle = (low + high) / 2;
    if (is_below(middle)) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

}  // namespace knn
