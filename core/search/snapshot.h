#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "core/data/change.h"
#include "core/features/space.h"
#include "core/search/segment_view.h"

namespace knn {

// A collection's points at one moment: sealed segments from the oldest on, then the pieces of the tail. A copy is cheap
// and shares nothing that changes, so a writer alters a copy while readers go on with the original.
class Snapshot {
 public:
  // The points, which may be none, are in id order with no id twice. They become one sealed segment.
  Snapshot(std::shared_ptr<const Space> space, Points points);
  // Each view has a live row, no id is live twice, and the sealed ones come first.
  Snapshot(std::shared_ptr<const Space> space, std::vector<SegmentView> views);

  const Space& space() const { return *space_; }
  const Schema& schema() const { return space_->schema(); }
  std::span<const SegmentView> views() const { return views_; }
  // The points that a row of this snapshot is among.
  const Points& points(RowRef ref) const { return views_[ref.source].segment().points(); }

  size_t count(Eligible eligible = Eligible::kAll) const;
  size_t sealed_count() const;
  // The rows in the tail, deleted ones included.
  size_t tail_size() const;
  // Whether all the points are in one sealed segment with no deleted row.
  bool is_compact() const;
  size_t bytes() const;
  // About the number of values in a row, and at least 1.
  size_t row_values() const { return views_.empty() ? space_->axis_count() : views_.front().segment().row_values(); }

  // The graph with the most live rows among the views from `first` on, or null.
  std::shared_ptr<const KeyedGraph> LargestGraph(size_t first = 0) const;

  std::optional<RowRef> Find(std::string_view id) const;
  // The features of some of its rows, in order. Refuses over limits::kValuesByIds values.
  absl::StatusOr<Rows> GatherRows(std::span<const RowRef> refs) const;

  // The points that pass, to be read and not written. If they are few, and `queries` searches for k are to come, it
  // copies them out where scanning just them is cheaper than searching past all the others.
  Snapshot Filtered(const Filter& filter, size_t queries = 0, size_t k = 1) const;

  // Returns the number of points that the change removed or replaced.
  size_t Apply(const Change& change);

  // Rebuilds the views from `first` on as one sealed segment.
  void Merge(size_t first);
  // Rebuilds all the points as one sealed segment under a schema with the same features, and under the fit that `fit`
  // makes of them.
  void Rebuild(std::shared_ptr<const Schema> schema, absl::FunctionRef<v1::Fit(const Rows&)> fit);
  // Changes settings on which no distance and no index depends.
  void Relabel(std::shared_ptr<const Schema> schema, v1::Fit fit);

 private:
  size_t Delete(const TextColumn& ids);
  // Merges the points with the newest pieces of the tail while those are of like size, which keeps the pieces few at a
  // logarithmic cost.
  void Append(const std::shared_ptr<const Points>& points);
  // Removes the views from `first` on, and returns their live points in id order.
  Points Take(size_t first);
  void Add(std::shared_ptr<const Points> points, Segment::Kind kind, const KeyedGraph* earlier = nullptr);

  std::shared_ptr<const Space> space_;
  std::vector<SegmentView> views_;  // Each has a live row.
};

}  // namespace knn
