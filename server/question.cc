#include "server/question.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/collection/names.h"
#include "core/data/rows_reader.h"
#include "core/data/status.h"
#include "knn/v1/limits.h"

namespace knn {
namespace {

// Cuts each list to the limit on k, and reports those that were longer.
void Truncate(NeighborLists& lists, v1::Basis& basis) {
  std::vector<uint32_t> counts(lists.size());
  for (size_t query = 0; query < lists.size(); ++query) {
    counts[query] = std::min(lists[query].size(), limits::kMaxK);
    if (counts[query] < lists[query].size()) basis.add_truncated_queries(query);
  }
  if (!basis.truncated_queries().empty()) lists.Shorten(counts);
}

absl::StatusOr<Rows> ReadQueries(const Snapshot& snapshot, const v1::Features& query) {
  if (!query.has_id() && !query.has_ids()) {
    Rows rows(snapshot.schema());
    KNN_RETURN_IF_ERROR(RowsReader(snapshot.schema(), &rows).Read(query));
    return rows;
  }
  KNN_RETURN_IF_ERROR(CheckCount("the number of ids", query.ids().values_size(), limits::kRowsPerRequest));
  std::vector<RowRef> refs;
  for (const std::string_view id : IdsOf(query)) {
    const std::optional<RowRef> ref = snapshot.Find(id);
    if (!ref) return NoSuchPoint(refs.size(), id);
    refs.push_back(*ref);
  }
  return snapshot.GatherRows(refs);
}

}  // namespace

std::vector<std::string_view> IdsOf(const v1::Features& query) {
  if (query.has_id()) return {query.id()};
  return {query.ids().values().begin(), query.ids().values().end()};
}

size_t Question::KUnder(const Schema& schema) const {
  return wants_all_in_range() ? limits::kMaxK : k == 0 ? schema.spec().default_k() : k;
}

absl::StatusOr<Found> FindNeighbors(std::shared_ptr<const Snapshot> snapshot, const Question& question,
                                    const IsCancelled& is_cancelled, v1::Basis& basis) {
  const Schema& schema = snapshot->schema();
  const bool all_in_range = question.wants_all_in_range();
  const size_t k = question.KUnder(schema);
  if (k > limits::kMaxK) return Invalid("k is {}; expected 1 to {}", k, limits::kMaxK);
  if (question.radius &&
      (std::isnan(*question.radius) || (*question.radius < 0 && !schema.spec().metric().has_dot()))) {
    return Invalid("radius is {}; expected 0 or more", *question.radius);
  }
  if (question.recall && !(*question.recall > 0 && *question.recall <= 1)) {
    return Invalid("recall is {}; expected a number above 0, up to 1", *question.recall);
  }
  KNN_ASSIGN_OR_RETURN(const Rows read,
                       question.named != nullptr ? Rows(schema) : ReadQueries(*snapshot, *question.query));
  const Rows& rows = question.named != nullptr ? *question.named : read;
  KNN_RETURN_IF_ERROR(CheckCount(all_in_range ? "with a radius and no k, queries times 10000" : "queries times k",
                                 rows.size * k, limits::kHitsPerRequest));
  if (question.eligible == Eligible::kTargeted) {
    KNN_RETURN_IF_ERROR(
        CheckCount("queries times targets", rows.size * schema.target_count(), limits::kHitsPerRequest));
  }
  if (question.filter != nullptr) {
    KNN_ASSIGN_OR_RETURN(const Filter filter, Filter::Read(schema, *question.filter));
    snapshot = std::make_shared<const Snapshot>(snapshot->Filtered(filter, rows.size, k));
  }
  const Embedding queries(snapshot->space(), rows);
  basis.set_fit_version(snapshot->space().fit().version());
  queries.Report(basis);

  // One neighbour more than may be returned tells whether the list was cut.
  const size_t wanted = all_in_range ? k + 1 : k;
  const std::vector<std::string_view> own_ids = IdsOf(*question.query);
  SearchOptions options{
      .k = own_ids.empty() ? wanted : wanted + 1, .eligible = question.eligible, .is_cancelled = is_cancelled};
  if (question.radius) options.radius = *question.radius;
  options.recall = question.recall;
  KNN_ASSIGN_OR_RETURN(NeighborLists lists, Search(*snapshot, queries, options));
  basis.set_exact(lists.is_exact);
  if (!own_ids.empty()) {
    lists.LeaveOut(wanted, [&](size_t query, const Neighbor& neighbor) {
      return snapshot->points(neighbor.ref).ids[neighbor.ref.row] == own_ids[query];
    });
  }
  if (all_in_range) Truncate(lists, basis);
  return Found{.owner = snapshot, .sources = *snapshot, .spec = &schema.spec(), .lists = std::move(lists), .k = k};
}

}  // namespace knn
