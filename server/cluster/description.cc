#include "server/cluster/description.h"

#include <algorithm>
#include <utility>

#include "core/data/status.h"
#include "server/cluster/revision.h"

namespace knn::cluster {
namespace {

void DescribeShard(const Node& node, const Listing& listing, uint32_t shard, v1::GetClusterResponse& out) {
  const int first = out.replicas_size();
  uint64_t head = 0;
  for (const std::string& holder : listing.holders[shard]) {
    v1::Replica& replica = *out.add_replicas();
    replica.set_collection(listing.name);
    replica.set_shard(shard);
    replica.set_node(holder);
    if (node.roster.Of(holder)) replica.set_state(v1::REPLICA_STATE_CATCHING_UP);
    const std::optional<wire::ReplicaReport> own = node.roster.Of(holder, listing.uid, shard);
    if (!own) continue;
    replica.set_state(own->state());
    replica.set_position(own->position());
    replica.set_point_count(own->point_count());
    replica.set_failure(own->failure());
    // Reports are of different moments, so a replica that hears from its log is held only to what it has heard.
    if (own->failure().empty()) replica.set_lag(own->head() - own->position());
    head = std::max(head, own->head());
  }
  for (int i = first; i < out.replicas_size(); ++i) {
    v1::Replica& replica = *out.mutable_replicas(i);
    if (!replica.failure().empty()) replica.set_lag(head - replica.position());
  }
}

}  // namespace

void AddShard(const v1::Collection& shard, v1::Collection& total) {
  total.set_point_count(total.point_count() + shard.point_count());
  total.set_labeled_count(total.labeled_count() + shard.labeled_count());
  total.set_targeted_count(total.targeted_count() + shard.targeted_count());
  total.set_segment_count(total.segment_count() + shard.segment_count());
  total.set_tail_size(total.tail_size() + shard.tail_size());
  total.set_memory_bytes(total.memory_bytes() + shard.memory_bytes());
  total.set_settled(total.settled() && shard.settled());
  if (shard.has_measured_recall() &&
      !(total.has_measured_recall() && total.measured_recall() < shard.measured_recall()))
    total.set_measured_recall(shard.measured_recall());
}

absl::StatusOr<v1::Collection> Describe(Node& node, const Listing& listing, bool in_full, const Errand& errand) {
  wire::AskRequest ask;
  ask.mutable_survey();
  KNN_ASSIGN_OR_RETURN(const std::vector<wire::AskResponse> shards, node.router.ReadAll(listing, ask, errand));
  // The largest shard speaks for the index.
  const auto largest =
      std::ranges::max_element(shards, {}, [](const auto& shard) { return shard.description().point_count(); });
  v1::Collection total = largest->description();
  const Settings& settings = *listing.settings;
  for (const wire::AskResponse& shard : shards) {
    if (&shard != &*largest) AddShard(shard.description(), total);
    if (shard.settings() < settings.version) total.set_settled(false);
  }
  if (settings.IsStale(SequencesOf(shards))) total.set_settled(false);
  for (std::string& alias : node.directory->view()->AliasesOf(listing.uid)) total.add_aliases(std::move(alias));
  if (in_full) {
    *total.mutable_spec() = settings.schema->spec();
    *total.mutable_fit() = settings.fit();
  } else {
    total.clear_lsh();
    total.clear_graph();
  }
  return total;
}

v1::GetClusterResponse DescribeCluster(const Node& node, const Listing* only) {
  const std::shared_ptr<const View> view = node.directory->view();
  v1::GetClusterResponse out;
  out.set_node(node.directory->node());
  for (const std::string& name : view->nodes) {
    v1::Node& described = *out.add_nodes();
    described.set_name(name);
    described.set_peer_address(view->catalog.nodes().at(name).peer_address());
    if (const std::shared_ptr<const Roster::Report> report = node.roster.Of(name)) {
      described.set_up(true);
      described.set_ready(report->heartbeat.ready());
      described.set_failure(report->heartbeat.failure());
    }
  }
  for (const auto& [name, listing] : view->by_name) {
    if (only != nullptr && only->uid != listing->uid) continue;
    for (uint32_t shard = 0; shard < listing->shard_count(); ++shard) DescribeShard(node, *listing, shard, out);
  }
  return out;
}

}  // namespace knn::cluster
