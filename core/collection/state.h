#pragma once

#include <cstdint>
#include <optional>

#include "core/collection/options.h"
#include "core/search/snapshot.h"
#include "core/store/ledger.h"

namespace knn {

class IndexCache;

// What one background job does.
struct BuildPlan {
  size_t first_view = 0;  // The views from here on become one sealed segment.
  bool refit = false;     // Only with all the views.
};

// Everything about a collection at one point of its log. A published state never changes.
struct State {
  // Of the stored points. It builds the indexes that `cache`, if given, does not have.
  static State Of(std::shared_ptr<const Schema> schema, Ledger::Contents contents, IndexCache* cache = nullptr);

  // The one function by which every write takes effect. Returns the number of points removed or replaced.
  size_t Apply(const Change& change);
  void Build(BuildPlan plan);
  // Moves to a schema with the same features, whose metric suits the points, and rebuilds what that calls for. `freeze`
  // is as in UpdateCollection.
  void Alter(const std::shared_ptr<const Schema>& schema, std::optional<bool> freeze);
  // Rebuilds everything under a fit that was made elsewhere, frozen; or for an empty one, under a fit of the points.
  void ReplaceFit(v1::Fit fit);

  // Moves to those settings, and rebuilds what that calls for.
  void Adopt(const std::shared_ptr<const Schema>& schema, v1::Fit fit);

  store::v1::Progress progress() const;
  // A replica of a cluster's shard never makes a fit of its own.
  bool is_replica() const { return place.position() > 0; }

  // Whether the fit has yet to see some writes. A fit's version is the sequence that it was made at.
  bool has_stale_fit() const;
  bool is_settled() const { return snapshot.is_compact() && !has_stale_fit(); }
  bool is_small(const CollectionOptions& options) const;
  // A small collection's queries refit first. So do the first ones after it has grown large, which would otherwise be
  // left with the fit of a few early points, or with none.
  bool must_refit_for_queries(const CollectionOptions& options) const;
  // Whether writers should wait for the builder.
  bool has_long_tail(const CollectionOptions& options) const;

  // The build that settles the collection, unless it has settled.
  std::optional<BuildPlan> PlanSettling() const;
  // The build that is due even though writes go on, if any.
  std::optional<BuildPlan> PlanUpkeep(const CollectionOptions& options) const;

  // Rebuilds everything under a schema and a new fit.
  void Refit(const std::shared_ptr<const Schema>& schema, bool frozen);

  Snapshot snapshot;
  uint64_t sequence = 0;  // The number of writes that changed the points, or the fit's settings.
  uint64_t next_id = 0;
  store::v1::LogPlace place = {};
  // Since the fit was made, or the collection opened.
  size_t changed_rows = 0;
  bool has_new_category = false;
};

}  // namespace knn
