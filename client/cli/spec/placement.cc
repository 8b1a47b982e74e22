#include "client/cli/spec/placement.h"

#include <algorithm>

#include "client/cli/spec/flag_values.h"
#include "client/cli/text/message.h"
#include "knn/v1/limits.h"

namespace knn::cli {
namespace {

std::vector<std::vector<std::string>> Rows(const v1::CollectionSpec& spec) {
  const char* const usual = spec.shard_count() > 1 ? "2" : "one on every node";
  return {{"shards", Cat(std::max(spec.shard_count(), 1U))},
          {"replicas", spec.replica_count() == 0 ? usual : Cat(spec.replica_count())}};
}

}  // namespace

void ApplyPlacement(const PlacementFlags& flags, v1::CollectionSpec* spec) {
  if (!flags.shards.empty()) spec->set_shard_count(ParseCount("--shards", flags.shards, limits::kShards));
  if (!flags.replicas.empty()) spec->set_replica_count(ParseCount("--replicas", flags.replicas, limits::kNodes));
}

void CheckPlacement(const PlacementFlags& flags, const v1::CollectionSpec& stored) {
  v1::CollectionSpec asked = stored;
  ApplyPlacement(flags, &asked);
  const auto given = Rows(asked);
  const auto kept = Rows(stored);
  for (size_t i = 0; i < given.size(); ++i) {
    if (given[i] == kept[i]) continue;
    Fail("--", given[i][0], " ", given[i][1], " contradicts the collection, which has ", kept[i][1],
         "; leave the flag out, or import under another name");
  }
}

std::vector<std::vector<std::string>> DescribePlacement(const v1::CollectionSpec& spec) {
  if (spec.shard_count() <= 1 && spec.replica_count() == 0) return {};
  return Rows(spec);
}

}  // namespace knn::cli
