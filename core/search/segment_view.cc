#include "core/search/segment_view.h"

#include <algorithm>
#include <utility>

namespace knn {

SegmentView::SegmentView(std::shared_ptr<const Segment> segment) : segment_(std::move(segment)) {
  const Points& points = segment_->points();
  masks_ = {std::make_shared<RowMask>(points.size(), [](size_t /*row*/) { return true; }),
            std::make_shared<RowMask>(points.size(), [&](size_t row) { return points.labels.has(row); }),
            std::make_shared<RowMask>(points.size(), [&](size_t row) { return !points.targets_of(row).empty(); })};
  std::vector<uint32_t> counts(points.labels.dictionary.size());
  for (const uint32_t code : points.labels.codes) {
    if (code != CodedColumn::kMissing) ++counts[code];
  }
  label_counts_ = std::make_shared<std::vector<uint32_t>>(std::move(counts));
}

void SegmentView::Delete(std::span<const uint32_t> rows) {
  if (rows.empty()) return;
  const CodedColumn& labels = segment_->points().labels;
  auto counts = std::make_shared<std::vector<uint32_t>>(*label_counts_);
  for (const uint32_t row : rows) {
    if (labels.has(row)) --(*counts)[labels.codes[row]];
  }
  label_counts_ = std::move(counts);
  for (std::shared_ptr<const RowMask>& mask : masks_) {
    if (std::ranges::none_of(rows, [&](uint32_t row) { return mask->contains(row); })) continue;
    auto copy = std::make_shared<RowMask>(*mask);
    for (const uint32_t row : rows) copy->Remove(row);
    mask = std::move(copy);
  }
}

void SegmentView::Restrict(const Filter& filter) {
  const std::shared_ptr<const RowMask> passing = segment_->Match(filter);
  for (std::shared_ptr<const RowMask>& mask : masks_) {
    if (mask->count() == segment_->size()) {
      mask = passing;
    } else if (mask->count() > 0) {
      auto both = std::make_shared<RowMask>(*mask);
      both->Intersect(*passing);
      mask = std::move(both);
    }
  }
}

}  // namespace knn
