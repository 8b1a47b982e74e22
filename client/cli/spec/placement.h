// How a cluster spreads a collection: --shards and --replicas.
#pragma once

#include <string>
#include <vector>

#include "client/cli/flags.h"
#include "knn/v1/spec.pb.h"

namespace knn::cli {

void ApplyPlacement(const PlacementFlags& flags, v1::CollectionSpec* spec);

// Fails if a flag that was given contradicts the collection.
void CheckPlacement(const PlacementFlags& flags, const v1::CollectionSpec& stored);

// Rows of a name and a value. There are none for one shard on every node, as on a single server.
std::vector<std::vector<std::string>> DescribePlacement(const v1::CollectionSpec& spec);

}  // namespace knn::cli
