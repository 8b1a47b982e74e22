#include "client/cli/cluster_options.h"

#include <memory>

#include "client/cli/commands/cluster.h"

namespace knn::cli {

void AddClusterCommand(const CommandAdder& add) {
  const auto flags = std::make_shared<ClusterFlags>();
  CLI::App* cluster = add("cluster", "Show a cluster's nodes, shards and lag, or arrange them",
                          "  knn cluster\n"
                          "  knn cluster move images 2 --from knnd1 --to knnd4\n"
                          "  knn cluster remove knnd1",
                          [flags](const Target& target) {
                            if (!flags->shard.empty()) return MoveShard(target.client, *flags);
                            if (!flags->node.empty()) return RemoveNode(target.client, flags->node);
                            ShowCluster(target.client, *flags);
                          });
  Text(cluster, "--collection", "NAME", flags->collection, "Show only this collection's shards");
  cluster->add_flag("--json", flags->json, "Write one JSON object");

  CLI::App* move = cluster->add_subcommand("move", "Move one replica of a shard, while it goes on serving");
  move->fallthrough()->footer("Examples:\n  knn cluster move images 2 --from knnd1 --to knnd4");
  Text(move, "NAME", "", flags->collection, "The collection")->required();
  Text(move, "SHARD", "", flags->shard, "The shard, from 0")->required();
  Text(move, "--from", "NODE", flags->from, "The node that holds it now, which may be down")->required();
  Text(move, "--to", "NODE", flags->to, "The node that is to hold it")->required();

  CLI::App* remove =
      cluster->add_subcommand("remove", "Forget a node that is down for good, once its shards are moved");
  remove->fallthrough()->footer("Examples:\n  knn cluster remove knnd1");
  Text(remove, "NODE", "", flags->node, "The node's name")->required();
}

}  // namespace knn::cli
