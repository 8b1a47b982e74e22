#include "server/cluster/shard_reads.h"

#include <algorithm>
#include <map>
#include <utility>

#include "core/collection/names.h"
#include "core/data/rows_reader.h"
#include "core/data/status.h"
#include "core/features/fit.h"
#include "server/appetite.h"
#include "server/cluster/hits.h"
#include "server/cluster/revision.h"
#include "server/pages.h"

namespace knn::cluster {
namespace {

// A refit before a query is a courtesy, so it does not wait for an election.
constexpr Clock::duration kRefitPatience = 1s;

// Fetches the points whose ids stand in for the queries.
absl::Status FetchNamed(Node& node, const Listing& listing, const Errand& errand, wire::Query& query) {
  const std::vector<std::string_view> ids = IdsOf(query.request().query());
  Rows rows(*listing.settings->schema);
  RowsReader limiter(*listing.settings->schema, &rows);
  while (rows.size < ids.size()) {
    v1::GetPointsRequest request;
    for (const std::string_view id : std::span(ids).subspan(rows.size)) request.add_ids()->assign(id);
    v1::GetPointsResponse response;
    KNN_RETURN_IF_ERROR(GetFromShards(node, listing, request, response, errand));
    if (!response.missing_ids().empty()) {
      return NoSuchPoint(std::ranges::find(ids, response.missing_ids(0)) - ids.begin(), response.missing_ids(0));
    }
    for (v1::Point& point : *response.mutable_points()) {
      KNN_RETURN_IF_ERROR(limiter.Read(point));
      *query.add_named() = std::move(point);
    }
  }
  return absl::OkStatus();
}

// While shards take up new settings, those that have can still answer under the old ones for a time.
absl::StatusOr<std::vector<wire::AskResponse>> AskInStep(Node& node, const Listing& listing, wire::AskRequest& request,
                                                         const Errand& errand) {
  request.clear_target();
  for (int round = 0;; ++round) {
    KNN_ASSIGN_OR_RETURN(std::vector<wire::AskResponse> shards, node.router.ReadAll(listing, request, errand));
    const auto [oldest, newest] = std::ranges::minmax_element(shards, {}, &wire::AskResponse::settings);
    if (oldest->settings() == newest->settings()) return shards;
    const uint64_t wanted = round == 0 ? oldest->settings() : newest->settings();
    request.mutable_target()->set_earlier_settings(wanted);
    request.mutable_target()->set_settings(wanted);
    KNN_RETURN_IF_ERROR(Patience(errand).Check(absl::UnavailableError("the shards are changing their settings")));
  }
}

// As on one server, the fit of a small collection takes in a caller's own writes before its next query. A query never
// goes without a fit.
absl::StatusOr<bool> RefitIfDue(Node& node, const Listing& listing, std::span<const uint64_t> sequences,
                                uint64_t version, uint64_t fit_version, Errand& errand) {
  const Settings& settings = *listing.settings;
  if (!NeedsFit(*settings.schema) || settings.fit().frozen()) return false;
  const bool is_stale = settings.IsStale(sequences);
  const bool is_small =
      settings.fit().point_count() * settings.schema->feature_count() <= node.premises.options.small_cells;
  const bool is_wanted = is_small && errand.needed.NamesShardOf(listing.uid) && node.IsTimeToRefit();
  if ((!is_stale && version >= settings.version) || (fit_version > 0 && !is_wanted)) return false;

  const Clock::duration patience = std::exchange(errand.patience, fit_version > 0 ? kRefitPatience : errand.patience);
  absl::Status status =
      is_stale ? Refit(node, listing, sequences, errand) : Spread(node, listing, /*build=*/false, errand);
  errand.patience = patience;
  // It changed no point, and a stream could not take a token for each of its messages.
  errand.made = Token();
  if (status.ok()) return true;
  if (fit_version == 0 || absl::IsCancelled(status)) return status;
  node.PutOffRefits();
  return false;
}

}  // namespace

absl::Status GetFromShards(Node& node, const Listing& listing, const v1::GetPointsRequest& request,
                           v1::GetPointsResponse& response, const Errand& errand) {
  KNN_RETURN_IF_ERROR(CheckIds(request));
  std::map<uint32_t, size_t> places;  // Of each shard's request.
  std::vector<size_t> place_of_id;
  std::vector<wire::AskRequest> requests;
  for (const std::string& id : request.ids()) {
    const auto [entry, is_new] = places.try_emplace(listing.ShardOf(id), requests.size());
    if (is_new) requests.emplace_back().mutable_target()->set_shard(entry->first);
    requests[place_of_id.emplace_back(entry->second)].mutable_get()->add_ids(id);
  }
  KNN_ASSIGN_OR_RETURN(std::vector<wire::AskResponse> shards,
                       AllOf(node.router.AskEach(listing, std::move(requests), errand)));
  std::vector<v1::GetPointsResponse> parts;
  parts.reserve(shards.size());
  for (wire::AskResponse& shard : shards) parts.push_back(std::move(*shard.mutable_points()));
  JoinPoints(request, place_of_id, parts, response);
  return absl::OkStatus();
}

absl::StatusOr<Found> SearchShards(Node& node, const Listing& listing, const Question& question, Errand& errand,
                                   v1::Basis& basis, MemoryBudget::Claim& loan) {
  MemoryBudget& memory = *node.premises.options.memory;
  if (std::shared_ptr<const State> state = node.router.LocalState(listing, errand)) {
    KNN_ASSIGN_OR_RETURN(const bool refitted, RefitIfDue(node, listing, {&state->sequence, 1}, state->place.settings(),
                                                         state->snapshot.space().fit().version(), errand));
    if (refitted) state = node.router.LocalState(listing, errand);
    if (state) {
      KNN_ASSIGN_OR_RETURN(loan, memory.Borrow(BytesToAnswer(state->snapshot, question)));
      return FindNeighbors({state, &state->snapshot}, question, errand.is_cancelled, basis);
    }
  }

  const Schema& schema = *listing.settings->schema;
  KNN_ASSIGN_OR_RETURN(loan, memory.Borrow(BytesToMerge(schema, question, listing.shard_count())));
  wire::AskRequest request;
  WriteQuery(question, *request.mutable_query());
  if (listing.shard_count() > 1) KNN_RETURN_IF_ERROR(FetchNamed(node, listing, errand, *request.mutable_query()));
  KNN_ASSIGN_OR_RETURN(std::vector<wire::AskResponse> shards, AskInStep(node, listing, request, errand));
  KNN_ASSIGN_OR_RETURN(const bool refitted, RefitIfDue(node, listing, SequencesOf(shards), shards[0].settings(),
                                                       shards[0].hits().basis().fit_version(), errand));
  if (refitted) {
    KNN_ASSIGN_OR_RETURN(shards, AskInStep(node, listing, request, errand));
  }
  return MergeHits(schema, question, shards, basis);
}

}  // namespace knn::cluster
