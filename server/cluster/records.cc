#include "server/cluster/records.h"

#include <algorithm>
#include <utility>

#include "core/data/status.h"
#include "core/store/stored_points.h"

namespace knn::cluster {
namespace {

wire::Write& PartFor(Parts& parts, uint32_t shard, const Write& whole) {
  const auto [entry, is_new] = parts.try_emplace(shard);
  wire::Write& part = entry->second;
  if (is_new) {
    part.set_request_id(whole.request_id);
    part.set_fingerprint(whole.fingerprint);
    part.set_insert_only(whole.insert_only);
    part.set_only_unlabeled(whole.only_unlabeled);
  }
  return part;
}

absl::StatusOr<Write> Read(const std::shared_ptr<const Schema>& schema, const wire::Write& part) {
  if (part.has_update()) return Write::Read(schema, part.update());
  if (part.has_deletion()) return Write::Read(schema, part.deletion());
  Write write;
  if (part.has_reservation()) {
    write.reservation = {.floor = part.reservation().floor(), .count = part.reservation().count()};
    return write;
  }
  absl::StatusOr<Points> points = Decode(*schema, part.upsert());
  if (!points.ok())
    return absl::FailedPreconditionError("the points do not suit the settings, which have just changed");
  write.upserts = *std::move(points);
  if (part.has_assigned()) write.reservation = {.floor = part.assigned().floor(), .count = part.assigned().count()};
  for (const std::string& point : part.upsert().points()) write.encoded_upserts.push_back(point);
  return write;
}

}  // namespace

Parts Split(const Listing& listing, const Write& whole, const TextColumn& ids) {
  Parts parts;
  for (size_t row = 0; row < ids.size(); ++row) {
    wire::Write& part = PartFor(parts, listing.ShardOf(ids[row]), whole);
    part.mutable_upsert()->add_ids()->assign(ids[row]);
    part.mutable_upsert()->add_points()->assign(whole.encoded_upserts[row]);
    if (whole.insert_only) part.add_rows(row);
  }
  return parts;
}

Parts Split(const Listing& listing, const Write& whole, const v1::UpdatePointsRequest& request) {
  Parts parts;
  for (int row = 0; row < request.updates_size(); ++row) {
    wire::Write& part = PartFor(parts, listing.ShardOf(request.updates(row).id()), whole);
    *part.mutable_update()->add_updates() = request.updates(row);
    part.add_rows(row);
  }
  return parts;
}

Parts Split(const Listing& listing, const Write& whole, const v1::DeletePointsRequest& request) {
  Parts parts;
  for (const std::string& id : request.ids())
    PartFor(parts, listing.ShardOf(id), whole).mutable_deletion()->add_ids(id);
  for (uint32_t shard = 0; request.ids().empty() && shard < listing.shard_count(); ++shard) {
    *PartFor(parts, shard, whole).mutable_deletion() = request;
  }
  return parts;
}

std::optional<wire::Write> ReservationFor(const Write& whole) {
  wire::Write part;
  wire::Reservation& reservation = *part.mutable_reservation();
  const TextColumn& ids = whole.upserts->ids;
  for (size_t row = 0; row < ids.size(); ++row) {
    if (ids[row].empty()) reservation.set_count(reservation.count() + 1);
    if (const std::optional<uint64_t> number = NumberOfId(ids[row]))
      reservation.set_floor(std::max(reservation.floor(), *number + 1));
  }
  if (reservation.ByteSizeLong() == 0) return std::nullopt;
  // Shard 0 also gets a part under the request's own id, which is UTF-8 and so never ends like this.
  part.set_request_id(whole.request_id + '\xFF');
  part.set_fingerprint(whole.fingerprint);
  return part;
}

Write Decode(const std::shared_ptr<const Schema>& schema, const wire::Write& part) {
  absl::StatusOr<Write> read = Read(schema, part);
  const absl::Status refusal = read.status();
  Write write = std::move(read).value_or(Write());
  write.refusal = refusal;
  write.request_id = part.request_id();
  write.fingerprint = part.fingerprint();
  write.insert_only = part.insert_only();
  write.only_unlabeled = part.only_unlabeled();
  write.request_rows.assign(part.rows().begin(), part.rows().end());
  return write;
}

absl::StatusOr<Points> Decode(const Schema& schema, const wire::PointBatch& batch) {
  if (batch.ids().empty() || batch.ids_size() != batch.points_size()) return Invalid("a batch of points is incomplete");
  Points points(schema);
  PointDecoder decoder(schema, &points);
  TextColumn ids;  // The decoder would refuse the empty ones.
  for (int row = 0; row < batch.ids_size(); ++row) {
    ids.push_back(batch.ids(row));
    KNN_RETURN_IF_ERROR(decoder.Append("-", batch.points(row)));
  }
  points.ids = std::move(ids);
  return points;
}

}  // namespace knn::cluster
