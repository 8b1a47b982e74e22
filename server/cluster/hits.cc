#include "server/cluster/hits.h"

#include <algorithm>
#include <set>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "core/data/rows_reader.h"
#include "core/data/status.h"
#include "core/parallel/parallel_for.h"
#include "core/parallel/spare_core.h"
#include "server/appetite.h"
#include "server/neighbor_messages.h"

namespace knn::cluster {
namespace {

void WriteVoters(const Found& found, Eligible eligible, wire::Hits& out) {
  absl::flat_hash_map<std::string_view, uint32_t> indexes;
  bool is_weighted = false;
  for (const Neighbor& neighbor : found.lists.neighbors) {
    const Points& points = found.sources.points(neighbor.ref);
    const uint32_t row = neighbor.ref.row;
    out.add_weights(points.weight(row));
    is_weighted |= points.weight(row) != 1;
    if (eligible == Eligible::kTargeted) {
      out.mutable_targets()->Add(points.targets_of(row).begin(), points.targets_of(row).end());
      continue;
    }
    const auto [entry, is_new] = indexes.try_emplace(points.labels[row], indexes.size());
    if (is_new) out.add_labels()->assign(points.labels[row]);
    out.add_label_indexes(entry->second);
  }
  if (!is_weighted) out.clear_weights();
}

// Points with no features, one for each hit.
Points ReadVoters(const Schema& schema, const wire::Hits& hits) {
  Points points(schema);
  std::string_view ids = hits.neighbors().ids();
  for (const uint32_t length : hits.neighbors().id_lengths()) {
    points.ids.push_back(ids.substr(0, length));
    ids.remove_prefix(length);
  }
  for (const std::string& label : hits.labels()) points.labels.dictionary.push_back(label);
  points.labels.codes.assign(hits.label_indexes().begin(), hits.label_indexes().end());
  points.targets.assign(hits.targets().begin(), hits.targets().end());
  points.weights.assign(hits.weights().begin(), hits.weights().end());
  return points;
}

}  // namespace

void WriteQuery(const Question& question, wire::Query& out) {
  v1::SearchRequest& request = *out.mutable_request();
  *request.mutable_query() = *question.query;
  request.set_k(question.k);
  if (question.filter != nullptr) *request.mutable_filter() = *question.filter;
  if (question.radius) request.set_radius(*question.radius);
  if (question.recall) request.set_recall(*question.recall);
  out.set_labeled(question.eligible == Eligible::kLabeled);
  out.set_targeted(question.eligible == Eligible::kTargeted);
}

absl::Status FindHits(const std::shared_ptr<const Snapshot>& snapshot, const wire::Query& query, MemoryBudget& memory,
                      const IsCancelled& is_cancelled, wire::Hits& out) {
  NoteQuery();
  const Schema& schema = snapshot->schema();
  Question question = Question::Of(query.request(), query.labeled()    ? Eligible::kLabeled
                                                    : query.targeted() ? Eligible::kTargeted
                                                                       : Eligible::kAll);
  Rows named(schema);
  if (!query.named().empty()) {
    RowsReader reader(schema, &named);
    for (const v1::Point& point : query.named()) KNN_RETURN_IF_ERROR(reader.Read(point));
    question.named = &named;
  }
  KNN_ASSIGN_OR_RETURN(const MemoryBudget::Claim loan, memory.Borrow(BytesToAnswer(*snapshot, question)));
  KNN_ASSIGN_OR_RETURN(const Found found, FindNeighbors(snapshot, question, is_cancelled, *out.mutable_basis()));
  PackNeighbors(found.sources, found.lists, *out.mutable_neighbors());
  out.set_k(found.k);
  out.set_distances_computed(found.lists.distances_computed);
  if (question.eligible == Eligible::kAll) return absl::OkStatus();
  WriteVoters(found, question.eligible, out);
  *out.mutable_voting()->mutable_default_weighting() = schema.spec().default_weighting();
  if (schema.spec().metric().has_dot()) out.mutable_voting()->mutable_metric()->mutable_dot();
  return absl::OkStatus();
}

Found MergeHits(const Schema& schema, const Question& question, std::span<const wire::AskResponse> shards,
                v1::Basis& basis) {
  struct Fetched {
    std::vector<Points> points;
    v1::CollectionSpec voting;
  };
  const wire::Hits& first = shards[0].hits();
  const auto fetched = std::make_shared<Fetched>(Fetched{.points = {}, .voting = first.voting()});
  const size_t queries = first.neighbors().counts_size();
  NeighborLists lists;
  std::set<uint32_t> truncated;
  std::vector<std::vector<uint32_t>> starts;  // For each shard, as in NeighborLists.
  for (const wire::AskResponse& shard : shards) {
    const wire::Hits& hits = shard.hits();
    fetched->points.push_back(ReadVoters(schema, hits));
    std::vector<uint32_t>& own = starts.emplace_back(1, 0);
    for (const uint32_t count : hits.neighbors().counts()) own.push_back(own.back() + count);
    lists.is_exact &= hits.basis().exact();
    lists.distances_computed += hits.distances_computed();
    truncated.insert(hits.basis().truncated_queries().begin(), hits.basis().truncated_queries().end());
  }
  lists.starts.push_back(0);
  for (size_t query = 0; query < queries; ++query) {
    uint32_t count = 0;
    for (const std::vector<uint32_t>& own : starts) count += own[query + 1] - own[query];
    if (count > first.k() && question.wants_all_in_range()) truncated.insert(query);
    lists.starts.push_back(lists.starts.back() + std::min(count, first.k()));
  }

  lists.neighbors.resize(lists.starts.back());
  const auto is_farther = [&](const Neighbor& a, const Neighbor& b) {
    if (a.distance != b.distance) return a.distance > b.distance;
    return fetched->points[a.ref.source].ids[a.ref.row] > fetched->points[b.ref.source].ids[b.ref.row];
  };
  ParallelFor(queries, 4096 / first.k(), [&](size_t begin, size_t end) {
    std::vector<Neighbor> heads;
    for (size_t query = begin; query < end; ++query) {
      const auto push = [&](uint32_t shard, uint32_t row) {
        if (row == starts[shard][query + 1]) return;
        heads.push_back({shards[shard].hits().neighbors().distances(static_cast<int>(row)), {shard, row}});
        std::ranges::push_heap(heads, is_farther);
      };
      heads.clear();
      for (uint32_t shard = 0; shard < shards.size(); ++shard) push(shard, starts[shard][query]);
      for (size_t at = lists.starts[query]; at < lists.starts[query + 1]; ++at) {
        std::ranges::pop_heap(heads, is_farther);
        const RowRef taken = (lists.neighbors[at] = heads.back()).ref;
        heads.pop_back();
        push(taken.source, taken.row + 1);
      }
    }
  });

  basis = first.basis();
  basis.set_exact(lists.is_exact);
  basis.mutable_truncated_queries()->Assign(truncated.begin(), truncated.end());
  return {.owner = fetched,
          .sources = Sources(fetched->points, schema.target_count()),
          .spec = &fetched->voting,
          .lists = std::move(lists),
          .k = first.k()};
}

}  // namespace knn::cluster
