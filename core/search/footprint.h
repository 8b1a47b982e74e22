// What points will cost in memory, worked out before anything is built.
#pragma once

#include <cstddef>
#include <cstdint>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "core/search/snapshot.h"
#include "knn/v1/point_service.pb.h"

namespace knn {

// In bytes.
struct Footprint {
  // Of a collection with no points: its database and its thread.
  static Footprint OfNothing() { return {.kept = size_t{256} << 10, .build = 0}; }

  size_t kept = 0;   // The points and their indexes, now or once they have settled, whichever is more.
  size_t build = 0;  // What rebuilding them all takes besides. A restart takes no more than the two together.
};

// Counts points, and gives an upper estimate of their footprint. As an index picks its form only while it is built,
// that is the estimate for the largest form.
class Census {
 public:
  // With no points. The space must outlive the census, as must the snapshot.
  explicit Census(const Space& space);
  explicit Census(const Snapshot& snapshot);

  void Add(const Points& points);
  // Each update makes a copy of a point.
  void Add(std::span<const v1::PointUpdate> updates);

  Footprint footprint() const;
  // Under other settings for the same features, a new fit, and a projection onto so many components, or none if 0.
  Footprint FootprintUnder(const Schema& schema, size_t components) const;

 private:
  void Count(const Points& points, size_t live);
  Footprint Estimate(const Schema& schema, size_t components, bool refits) const;
  double AxisCount(const Schema& schema, bool refits) const;

  const Space& space_;
  double slack_ = 0;  // What the snapshot takes beyond the estimate for its live points.
  double rows_ = 0;
  double point_bytes_ = 0;
  double string_bytes_ = 0;
  double attribute_bytes_ = 0;
  bool has_targets_ = false;
  std::vector<std::set<std::string, std::less<>>> unseen_;  // For each nominal column, the categories not in the fit.
  // Of sparse rows: the entries, the posting lists that they already have, and a sample of the terms of the others.
  double entries_ = 0;
  double posting_bytes_ = 0;
  std::set<uint64_t> sampled_terms_;
};

}  // namespace knn
