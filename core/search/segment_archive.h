// A sealed segment's index as bytes, and a snapshot from such bytes and the points as they now stand. The bytes hold no
// raw value: they know each row by its id and a hash of its features, so they outlast later writes.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "core/search/snapshot.h"

namespace knn {

std::string ArchiveSegment(const Segment& segment);

class Restorer {
 public:
  // The points are in id order with no id twice.
  Restorer(std::shared_ptr<const Space> space, Points points);

  // Gives an archived segment those of its points that are unchanged and that no earlier one has. Returns null, and
  // takes none, if the bytes are damaged, or are for other settings, sources or processors, or for mostly other points.
  std::shared_ptr<const Segment> Add(std::string_view bytes);

  // Builds the points that are left.
  Snapshot Finish() &&;

 private:
  std::shared_ptr<const Space> space_;
  Points points_;
  Buffer<uint64_t> keys_;  // Of the points, once they are needed.
  std::vector<bool> is_taken_;
  std::vector<SegmentView> views_;
};

}  // namespace knn
