#pragma once

#include <array>
#include <memory>
#include <span>
#include <vector>

#include "core/data/row_mask.h"
#include "core/search/segment.h"

namespace knn {

// Which of the points that are not deleted a query may return.
enum class Eligible { kAll, kLabeled, kTargeted };

// A segment as one snapshot sees it: without the rows that were deleted by then. Cheap to copy.
class SegmentView {
 public:
  explicit SegmentView(std::shared_ptr<const Segment> segment);

  const Segment& segment() const { return *segment_; }
  const std::shared_ptr<const Segment>& shared_segment() const { return segment_; }
  const RowMask& mask(Eligible eligible) const { return *masks_[static_cast<size_t>(eligible)]; }
  const RowMask& live() const { return mask(Eligible::kAll); }
  // The number of live rows with each code of the segment's labels.
  const std::vector<uint32_t>& label_counts() const { return *label_counts_; }

  // The rows are live and distinct. Copies of this view are not affected.
  void Delete(std::span<const uint32_t> rows);
  // Leaves out the rows that do not pass, but not from label_counts(). Copies of this view are not affected.
  void Restrict(const Filter& filter);

 private:
  std::shared_ptr<const Segment> segment_;
  std::array<std::shared_ptr<const RowMask>, 3> masks_;
  std::shared_ptr<const std::vector<uint32_t>> label_counts_;
};

}  // namespace knn
