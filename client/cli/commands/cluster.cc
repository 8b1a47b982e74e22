#include "client/cli/commands/cluster.h"

#include <nlohmann/json.hpp>

#include "absl/strings/numbers.h"
#include "client/cli/commands/calls.h"
#include "client/cli/spec/choices.h"
#include "client/cli/text/output.h"
#include "client/cpp/client.h"

namespace knn::cli {
namespace {

std::string StateOf(const v1::Node& node) {
  if (!node.up()) return "down";
  return node.ready() ? "ready" : "not-ready";
}

std::string StateOf(const v1::Replica& replica) {
  const std::string state = ChoiceName(v1::ReplicaState_descriptor(), replica.state());
  return state.empty() ? "down" : state;
}

std::string Summary(const v1::GetClusterResponse& cluster) {
  Table nodes = {{"node", "state", "peer address", "note"}};
  for (const v1::Node& node : cluster.nodes()) {
    const bool answered = node.name() == cluster.node() && node.failure().empty();
    nodes.push_back({node.name(), StateOf(node), node.peer_address(), answered ? "answered" : node.failure()});
  }
  Table replicas = {{"collection", "shard", "node", "state", "points", "position", "lag", "note"}};
  for (const v1::Replica& replica : cluster.replicas()) {
    const auto figure = [&](uint64_t number) {
      return replica.state() == v1::REPLICA_STATE_UNSPECIFIED ? "-" : Cat(number);
    };
    replicas.push_back({replica.collection(), Cat(replica.shard()), replica.node(), StateOf(replica),
                        figure(replica.point_count()), figure(replica.position()), figure(replica.lag()),
                        replica.failure()});
  }
  return JoinTables({nodes, cluster.replicas().empty() ? Table() : replicas});
}

// Its counts are numbers, where the mapping of Protocol Buffers would make them strings.
std::string ClusterJson(const v1::GetClusterResponse& cluster) {
  using Json = nlohmann::ordered_json;
  Json json = {{"node", cluster.node()}, {"nodes", Json::array()}, {"replicas", Json::array()}};
  for (const v1::Node& node : cluster.nodes()) {
    json["nodes"].push_back({{"name", node.name()},
                             {"peer_address", node.peer_address()},
                             {"up", node.up()},
                             {"ready", node.ready()},
                             {"failure", node.failure()}});
  }
  for (const v1::Replica& replica : cluster.replicas()) {
    json["replicas"].push_back({{"collection", replica.collection()},
                                {"shard", replica.shard()},
                                {"node", replica.node()},
                                {"state", StateOf(replica)},
                                {"position", replica.position()},
                                {"lag", replica.lag()},
                                {"point_count", replica.point_count()},
                                {"failure", replica.failure()}});
  }
  return json.dump(-1, ' ', /*ensure_ascii=*/true);
}

}  // namespace

void ShowCluster(const client::Client& client, const ClusterFlags& flags) {
  const v1::GetClusterResponse cluster = Must(client.GetCluster(flags.collection));
  Output output;
  output.Write(flags.json ? ClusterJson(cluster) : Summary(cluster));
  output.Write('\n');
  output.Flush();
}

void MoveShard(const client::Client& client, const ClusterFlags& flags) {
  uint32_t shard = 0;
  if (!absl::SimpleAtoi(flags.shard, &shard)) {
    Fail("the shard is ", Quoted(flags.shard), ", but must be a whole number, from 0");
  }
  v1::MoveShardRequest request;
  request.set_collection(flags.collection);
  request.set_shard(shard);
  request.set_from_node(flags.from);
  request.set_to_node(flags.to);
  Must(client.MoveShard(request));
  Note(Cat("moved shard ", shard, " of ", flags.collection, " from ", flags.from, " to ", flags.to));
}

void RemoveNode(const client::Client& client, const std::string& node) {
  Must(client.RemoveNode(node));
  Note("removed " + node);
}

}  // namespace knn::cli
