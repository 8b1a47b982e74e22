// Between requests and the writes that the shards' logs hold.
#pragma once

#include <map>
#include <string>

#include "core/collection/write.h"
#include "server/cluster/view.h"

namespace knn::cluster {

// The part of a request for each shard that has one.
using Parts = std::map<uint32_t, wire::Write>;

// Each takes a request that `whole` has been read from. Where there are several shards, every point has its id.
Parts Split(const Listing& listing, const Write& whole, const TextColumn& ids);
Parts Split(const Listing& listing, const Write& whole, const v1::UpdatePointsRequest& request);
Parts Split(const Listing& listing, const Write& whole, const v1::DeletePointsRequest& request);

// What an upsert to several shards must set aside first, if anything: numbers for the points without an id, above any
// given id that an assigned one could collide with.
std::optional<wire::Write> ReservationFor(const Write& whole);

// Every replica gets the same write from the same part and schema. One that is not valid comes with its refusal.
Write Decode(const std::shared_ptr<const Schema>& schema, const wire::Write& part);
absl::StatusOr<Points> Decode(const Schema& schema, const wire::PointBatch& batch);

}  // namespace knn::cluster
