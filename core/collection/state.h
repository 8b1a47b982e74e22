#pragma once

#include <cstdint>
#include <optional>

#include "core/collection/options.h"
#include "core/search/snapshot.h"

namespace knn {

// What one background job does.
struct BuildPlan {
  size_t first_view = 0;  // The views from here on become one sealed segment.
  bool refit = false;     // Only with all the views.
};

// Everything about a collection at one point of its log. A published state never changes.
struct State {
  // The one function by which every write takes effect. Returns the number of points removed or replaced.
  size_t Apply(const Change& change);
  void Build(BuildPlan plan);

  // Whether there are writes that the fit has not seen. A fit's version is the sequence that it was made at.
  bool has_stale_fit() const;
  bool is_settled() const { return snapshot.is_compact() && !has_stale_fit(); }
  bool is_small(const CollectionOptions& options) const;
  // A small collection's queries refit first. So do the first ones after it has grown large, which would otherwise be
  // left with the fit of a few early points, or with none.
  bool must_refit_for_queries(const CollectionOptions& options) const;

  // The build that settles the collection, unless it has settled.
  std::optional<BuildPlan> PlanSettling() const;
  // The build that is due even though writes go on, if any.
  std::optional<BuildPlan> PlanUpkeep(const CollectionOptions& options) const;

  Snapshot snapshot;
  uint64_t sequence = 0;  // The number of writes that changed something.
  uint64_t next_id = 0;
  // Since the fit was made, or the collection opened.
  size_t changed_rows = 0;
  bool has_new_category = false;
};

}  // namespace knn
