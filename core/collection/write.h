// From a request to the record that is logged.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/collection/state.h"
#include "core/store/ledger.h"
#include "knn/v1/point_service.pb.h"

namespace knn {

// A request that is valid in itself. Reading one needs no lock.
struct Write {
  // Numbers for the ids that a cluster assigns: so many in a run, from `floor` on at the lowest.
  struct Reservation {
    uint64_t floor;
    uint64_t count;
  };

  // An upsert of points that are valid under the schema.
  static Write Of(const Schema& schema, Points points);
  static absl::StatusOr<Write> Read(const std::shared_ptr<const Schema>& schema,
                                    const v1::UpsertPointsRequest& request);
  static absl::StatusOr<Write> Read(const std::shared_ptr<const Schema>& schema,
                                    const v1::UpdatePointsRequest& request);
  static absl::StatusOr<Write> Read(const std::shared_ptr<const Schema>& schema,
                                    const v1::DeletePointsRequest& request);

  // Checks the write against the points that are there, assigns its ids, and applies it to `state`, which an error
  // leaves as it was. Uses the write up.
  absl::StatusOr<Record> ApplyTo(State& state);

  std::optional<Points> upserts;  // In the request's order, with empty ids where it gave none.
  TextColumn encoded_upserts;
  std::shared_ptr<const Schema> read_by;  // Of the upserts. The collection's may have changed since.
  bool insert_only = false;
  std::vector<v1::PointUpdate> updates;    // They become upserts of the whole points.
  bool only_unlabeled = false;             // Updates pass over the points that have a label, or are gone.
  Change deletion;                         // If there are neither.
  std::optional<Filter> filter;            // If set, the points to delete.
  absl::Status refusal;                    // What applying it gives, unless this is OK.
  std::optional<Reservation> reservation;  // What it sets aside; with upserts, what their ids were assigned from.
  std::vector<uint32_t> request_rows;      // If it is part of a request, the row that each of its own is there.
  std::string request_id;
  std::string after_request_id;
  uint32_t fingerprint = 0;
};

// The id that the server assigns for a number.
std::string AssignedId(uint64_t number);
// The inverse, or nothing for an id that the server would never assign.
std::optional<uint64_t> NumberOfId(std::string_view id);
// The ids, with the empty ones assigned from `first` on.
TextColumn WithAssignedIds(const TextColumn& given, uint64_t first);

void Acknowledge(const store::v1::Receipt& receipt, v1::UpsertPointsResponse& response);

}  // namespace knn
