// Neighbours in the two forms that replies carry them in.
#pragma once

#include <span>

#include "core/search/search.h"
#include "core/search/sources.h"
#include "knn/v1/query_service.pb.h"

namespace knn {

void ListNeighbors(const Sources& sources, std::span<const Neighbor> neighbors,
                   google::protobuf::RepeatedPtrField<v1::Neighbor>& out);

// `out` must be empty.
void PackNeighbors(const Sources& sources, const NeighborLists& lists, v1::NeighborBatch& out);

}  // namespace knn
