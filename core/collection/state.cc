#include "core/collection/state.h"

#include <algorithm>
#include <string>
#include <utility>

#include "core/collection/alteration.h"
#include "core/collection/index_cache.h"
#include "core/features/embedding.h"
#include "core/features/fit.h"
#include "core/features/spec.h"

namespace knn {
namespace {

bool HasIdleTail(const Snapshot& snapshot, size_t most_pieces) {
  const std::span<const SegmentView> tail = snapshot.views().subspan(snapshot.sealed_count());
  return tail.size() < most_pieces &&
         std::ranges::none_of(tail, [](const SegmentView& view) { return view.segment().was_searched(); });
}

}  // namespace

State State::Of(std::shared_ptr<const Schema> schema, Ledger::Contents contents, IndexCache* cache) {
  auto space = std::make_shared<Space>(std::move(schema), std::move(contents.fit));
  return {.snapshot = cache != nullptr ? cache->Restore(std::move(space), std::move(contents.points))
                                       : Snapshot(std::move(space), std::move(contents.points)),
          .sequence = contents.progress.sequence(),
          .next_id = contents.progress.next_id(),
          .place = contents.progress.place()};
}

store::v1::Progress State::progress() const {
  store::v1::Progress progress;
  progress.set_sequence(sequence);
  progress.set_next_id(next_id);
  if (is_replica()) *progress.mutable_place() = place;
  return progress;
}

size_t State::Apply(const Change& change) {
  const size_t removed = snapshot.Apply(change);
  const size_t changed = change.upserts ? change.upserts->size() : removed;
  if (changed > 0) ++sequence;
  changed_rows += changed;
  if (change.upserts && !has_new_category && !snapshot.space().fit().frozen()) {
    has_new_category = Embedding(snapshot.space(), change.upserts->rows).HasUnseenCategory();
  }
  return removed;
}

void State::Build(BuildPlan plan) {
  if (!plan.refit) return snapshot.Merge(plan.first_view);
  Refit(std::shared_ptr(snapshot.space().shared_schema()), /*frozen=*/false);
}

void State::Alter(const std::shared_ptr<const Schema>& schema, std::optional<bool> freeze) {
  const v1::Fit& fit = snapshot.space().fit();
  FitPlan plan = PlanFit(snapshot.schema(), *schema, fit, freeze, fit.version() != sequence);
  if (plan.kept) return Adopt(schema, *std::move(plan.kept));
  ++sequence;
  Refit(schema, plan.frozen);
}

void State::Adopt(const std::shared_ptr<const Schema>& schema, v1::Fit fit) {
  const bool is_refit = fit.version() != snapshot.space().fit().version();
  if (!is_refit && BuildSettings(snapshot.schema().spec()) == BuildSettings(schema->spec()))
    return snapshot.Relabel(schema, std::move(fit));
  snapshot.Rebuild(schema, [&](const Rows& /*rows*/) { return fit; });
  if (!is_refit) return;
  changed_rows = 0;
  has_new_category = false;
}

void State::ReplaceFit(v1::Fit fit) {
  const std::shared_ptr<const Schema> schema = snapshot.space().shared_schema();
  ++sequence;
  if (!fit.features().empty()) {
    fit.set_version(sequence);
    fit.set_frozen(true);
  } else if (NeedsFit(*schema)) {
    return Refit(schema, /*frozen=*/false);
  }
  snapshot.Rebuild(schema, [&](const Rows& /*rows*/) { return fit; });
}

void State::Refit(const std::shared_ptr<const Schema>& schema, bool frozen) {
  snapshot.Rebuild(schema, [&](const Rows& rows) {
    v1::Fit fit = FitRows(schema, rows);
    fit.set_version(sequence);
    fit.set_frozen(frozen && rows.size > 0);
    return fit;
  });
  changed_rows = 0;
  has_new_category = false;
}

bool State::has_stale_fit() const {
  const v1::Fit& fit = snapshot.space().fit();
  return !is_replica() && NeedsFit(snapshot.schema()) && !fit.frozen() && fit.version() != sequence;
}

bool State::is_small(const CollectionOptions& options) const {
  return snapshot.count() * snapshot.schema().feature_count() <= options.small_cells;
}

bool State::must_refit_for_queries(const CollectionOptions& options) const {
  const size_t fitted_cells = snapshot.space().fit().point_count() * snapshot.schema().feature_count();
  return has_stale_fit() && (is_small(options) || fitted_cells <= options.small_cells);
}

bool State::has_long_tail(const CollectionOptions& options) const {
  return snapshot.tail_size() >= std::max(options.stall_values / snapshot.row_values(), 8 * options.seal_rows) &&
         !HasIdleTail(snapshot, 2 * options.idle_pieces);
}

std::optional<BuildPlan> State::PlanSettling() const {
  if (is_settled()) return std::nullopt;
  return BuildPlan{.first_view = 0, .refit = has_stale_fit()};
}

std::optional<BuildPlan> State::PlanUpkeep(const CollectionOptions& options) const {
  const bool drifted = HasDrifted(snapshot.space().fit(), changed_rows, has_new_category);
  if (has_stale_fit() && drifted && !is_small(options)) return PlanSettling();

  const std::span<const SegmentView> views = snapshot.views();
  const size_t sealed = snapshot.sealed_count();
  const auto needs_vacuum = [](const SegmentView& view) { return 4 * view.live().count() < 3 * view.segment().size(); };
  size_t first = std::ranges::find_if(views.first(sealed), needs_vacuum) - views.begin();
  if (first == sealed && (snapshot.tail_size() < options.seal_rows || HasIdleTail(snapshot, options.idle_pieces)))
    return std::nullopt;

  // An older segment joins in unless it is much larger, so sizes fall geometrically and segments stay few.
  size_t rows = 0;
  for (const SegmentView& view : views.subspan(first)) rows += view.live().count();
  for (; first > 0 && views[first - 1].live().count() <= 3 * rows; --first) rows += views[first - 1].live().count();
  return BuildPlan{.first_view = first, .refit = false};
}

}  // namespace knn
