#include "core/collection/write.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <numeric>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "core/collection/names.h"
#include "core/data/checksum.h"
#include "core/data/point_messages.h"
#include "core/data/point_update.h"
#include "core/data/status.h"
#include "core/search/checks.h"
#include "core/search/id_cursor.h"
#include "core/store/stored_points.h"
#include "knn/v1/limits.h"

namespace knn {
namespace {

constexpr size_t kAssignedIdDigits = 12;
constexpr uint64_t kLastNumber = 999'999'999'999;

absl::Status OutOfIds() {
  return absl::FailedPreconditionError("the collection has run out of ids to assign; give each point an id");
}

// Of each text after its size and a colon.
uint32_t Fingerprint(uint32_t seed, const TextColumn& texts) {
  constexpr size_t kPartBytes = 16'384;
  fmt::memory_buffer joined;
  for (size_t i = 0; i < texts.size(); ++i) {
    const fmt::format_int size(texts[i].size());
    joined.append(size.data(), size.data() + size.size());
    joined.push_back(':');
    joined.append(texts[i]);
    if (joined.size() < kPartBytes && i + 1 < texts.size()) continue;
    seed = Crc32({joined.data(), joined.size()}, seed);
    joined.clear();
  }
  return seed;
}

// The last row with each id, in id order.
std::vector<RowRef> LastUses(const TextColumn& ids) {
  std::vector<RowRef> refs(ids.size());
  for (uint32_t row = 0; row < refs.size(); ++row) refs[row] = {0, row};
  const auto id = [&](RowRef ref) { return ids[ref.row]; };
  if (!std::ranges::is_sorted(refs, {}, id)) std::ranges::stable_sort(refs, {}, id);
  const auto same = [&](RowRef a, RowRef b) { return id(a) == id(b); };
  refs.erase(refs.begin(), std::unique(refs.rbegin(), refs.rend(), same).base());
  return refs;
}

// The lowest number from `first` on that starts a run of `count` ids which neither the snapshot nor `given` uses.
uint64_t FindFreeRun(const Snapshot& snapshot, const TextColumn& given, uint64_t first, size_t count) {
  absl::flat_hash_set<uint64_t> taken;
  for (size_t row = 0; row < given.size(); ++row) {
    if (const std::optional<uint64_t> number = NumberOfId(given[row])) taken.insert(*number);
  }
  // Usually no stored id sorts after the first, and none needs looking up.
  const std::string first_id = AssignedId(first);
  const bool may_be_stored = std::ranges::any_of(snapshot.views(), [&](const SegmentView& view) {
    const Segment& segment = view.segment();
    return segment.points().ids[segment.RowAt(segment.size() - 1)] >= first_id;
  });
  for (uint64_t number = first; number < first + count; ++number) {
    if (taken.contains(number) || (may_be_stored && snapshot.Find(AssignedId(number)))) first = number + 1;
  }
  return first;
}

TextColumn AssignIds(const State& state, const TextColumn& given, store::v1::Receipt& receipt) {
  size_t count = 0;
  for (size_t row = 0; row < given.size(); ++row) count += given[row].empty() ? 1 : 0;
  if (count == 0) return given;
  receipt.set_first_assigned(FindFreeRun(state.snapshot, given, state.next_id, count));
  receipt.set_assigned_count(count);
  return WithAssignedIds(given, receipt.first_assigned());
}

absl::Status Reserve(Write::Reservation reservation, State& state, store::v1::Receipt& receipt) {
  const uint64_t first = std::max(state.next_id, std::min(reservation.floor, kLastNumber));
  if (first + reservation.count > kLastNumber) return OutOfIds();
  receipt.set_first_assigned(first);
  receipt.set_assigned_count(reservation.count);
  state.next_id = first + reservation.count;
  return absl::OkStatus();
}

absl::Status CheckStillFree(const Snapshot& snapshot, Write::Reservation run, const TextColumn& ids) {
  for (size_t row = 0; row < ids.size(); ++row) {
    const uint64_t number = NumberOfId(ids[row]).value_or(UINT64_MAX);
    if (number < run.floor || number >= run.floor + run.count || !snapshot.Find(ids[row])) continue;
    return Error(absl::StatusCode::kAlreadyExists, "another write has given the id {}, which this one was assigned",
                 Quote(ids[row]));
  }
  return absl::OkStatus();
}

// The row that an error names.
size_t RowOf(const Write& write, size_t row) { return write.request_rows.empty() ? row : write.request_rows[row]; }

absl::Status CheckNoneStored(const Snapshot& snapshot, const Write& write, const TextColumn& ids) {
  for (size_t row = 0; row < ids.size(); ++row) {
    if (snapshot.Find(ids[row])) {
      return Error(absl::StatusCode::kAlreadyExists, "row {}: the id {} is already stored", RowOf(write, row),
                   Quote(ids[row]));
    }
  }
  return absl::OkStatus();
}

// The stored points with the updates applied.
absl::StatusOr<Points> Updated(const Snapshot& snapshot, const Write& write) {
  const std::vector<v1::PointUpdate>& updates = write.updates;
  // The first row that names no point is the one to report, whichever shard it is in.
  for (size_t row = 0; row < updates.size(); ++row) {
    if (!snapshot.Find(updates[row].id())) return NoSuchPoint(RowOf(write, row), updates[row].id());
  }
  std::vector<uint32_t> order(updates.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](uint32_t row) { return std::string_view(updates[row].id()); });
  Points points(snapshot.schema());
  Coder labels(&points.labels.dictionary);
  std::vector<RowRef> refs;
  for (auto next = order.begin(); next != order.end();) {
    const std::string& id = updates[*next].id();
    const RowRef ref = snapshot.Find(id).value_or(RowRef());
    v1::Point point;
    WriteAllButFeatures(snapshot.points(ref), ref.row, point);
    for (; next != order.end() && updates[*next].id() == id; ++next) ApplyUpdate(updates[*next], point);
    if (const absl::Status status = AppendAllButFeatures(point, labels, points); !status.ok()) {
      return At(fmt::format("row {}", RowOf(write, next[-1])), status);
    }
    refs.push_back(ref);
  }
  KNN_ASSIGN_OR_RETURN(points.rows, snapshot.GatherRows(refs));
  return points;
}

}  // namespace

std::string AssignedId(uint64_t number) {
  const fmt::format_int digits(number);
  return std::string(kAssignedIdDigits - std::min(digits.size(), kAssignedIdDigits), '0')
      .append(digits.data(), digits.size());
}

std::optional<uint64_t> NumberOfId(std::string_view id) {
  uint64_t number = 0;
  if (id.size() != kAssignedIdDigits || std::from_chars(id.begin(), id.end(), number).ptr != id.end())
    return std::nullopt;
  return number;
}

TextColumn WithAssignedIds(const TextColumn& given, uint64_t first) {
  TextColumn ids;
  for (size_t row = 0; row < given.size(); ++row) {
    if (given[row].empty()) {
      ids.push_back(AssignedId(first++));
    } else {
      ids.push_back(given[row]);
    }
  }
  return ids;
}

void Acknowledge(const store::v1::Receipt& receipt, v1::UpsertPointsResponse& response) {
  response.set_inserted_count(receipt.inserted_count());
  response.set_replaced_count(receipt.removed_count());
  response.mutable_assigned_ids()->Reserve(receipt.assigned_count());
  for (uint64_t i = 0; i < receipt.assigned_count(); ++i)
    response.add_assigned_ids(AssignedId(receipt.first_assigned() + i));
}

Write Write::Of(const Schema& schema, Points points) {
  Write write;
  write.encoded_upserts = EncodePoints(schema, points);
  write.upserts = std::move(points);
  return write;
}

absl::StatusOr<Write> Write::Read(const std::shared_ptr<const Schema>& schema, const v1::UpsertPointsRequest& request) {
  KNN_RETURN_IF_ERROR(CheckText("request_id", request.request_id(), /*may_be_empty=*/true));
  KNN_RETURN_IF_ERROR(CheckText("after_request_id", request.after_request_id(), /*may_be_empty=*/true));
  KNN_ASSIGN_OR_RETURN(Points points, ReadPoints(*schema, request));
  Write write = Of(*schema, std::move(points));
  write.read_by = schema;
  write.insert_only = request.insert_only();
  write.after_request_id = request.after_request_id();
  write.request_id = request.request_id();
  if (!write.request_id.empty()) {
    write.fingerprint = Fingerprint(Fingerprint(write.insert_only ? 1 : 0, write.upserts->ids), write.encoded_upserts);
  }
  return write;
}

absl::StatusOr<Write> Write::Read(const std::shared_ptr<const Schema>& /*schema*/,
                                  const v1::UpdatePointsRequest& request) {
  KNN_RETURN_IF_ERROR(CheckText("request_id", request.request_id(), /*may_be_empty=*/true));
  if (request.updates().empty()) return Invalid("the request has no updates");
  KNN_RETURN_IF_ERROR(CheckCount("the number of updates", request.updates_size(), limits::kRowsPerRequest));
  Write write;
  TextColumn encoded;
  for (const v1::PointUpdate& update : request.updates()) {
    if (const absl::Status status = CheckUpdate(update); !status.ok()) {
      return At(fmt::format("row {}", write.updates.size()), status);
    }
    encoded.push_back(EncodeInKeyOrder(write.updates.emplace_back(update)));
  }
  write.request_id = request.request_id();
  write.fingerprint = Fingerprint(4, encoded);
  return write;
}

absl::StatusOr<Write> Write::Read(const std::shared_ptr<const Schema>& schema, const v1::DeletePointsRequest& request) {
  KNN_RETURN_IF_ERROR(CheckText("request_id", request.request_id(), /*may_be_empty=*/true));
  const int ways = (request.ids().empty() ? 0 : 1) + (request.has_filter() ? 1 : 0) + (request.all() ? 1 : 0);
  if (ways > 1) return Invalid("give only one of ids, filter and all");
  if (ways == 0) return Invalid("no ids and no filter were given; to delete every point, set all");
  KNN_RETURN_IF_ERROR(CheckCount("the number of ids", request.ids_size(), limits::kRowsPerRequest));
  TextColumn ids;
  for (const std::string& id : request.ids()) {
    if (const absl::Status status = CheckText("the id", id); !status.ok()) {
      return At(fmt::format("row {}", ids.size()), status);
    }
    ids.push_back(id);
  }
  Write write;
  write.deletion.deletes = TextColumn::Gather(std::array{&std::as_const(ids)}, LastUses(ids));
  write.deletion.deletes_all = request.all();
  write.request_id = request.request_id();
  if (request.has_filter()) {
    KNN_ASSIGN_OR_RETURN(write.filter, Filter::Read(*schema, request.filter()));
    ids.push_back(write.filter->key());
  }
  write.fingerprint = Fingerprint(write.filter ? 3 : 2, ids);
  return write;
}

absl::StatusOr<Record> Write::ApplyTo(State& state) {
  KNN_RETURN_IF_ERROR(refusal);
  Record record{.change = std::move(deletion), .encoded_upserts = {}, .request_id = request_id, .receipt = {}};
  store::v1::Receipt& receipt = record.receipt;
  receipt.set_fingerprint(fingerprint);
  if (reservation && !upserts) {
    KNN_RETURN_IF_ERROR(Reserve(*reservation, state, receipt));
    return record;
  }
  if (filter) {
    // The record names the ids, so that replaying it needs no filter.
    const Snapshot passed = state.snapshot.Filtered(*filter);
    IdCursor cursor(passed.views(), "");
    while (const std::optional<RowRef> ref = cursor.Next())
      record.change.deletes.push_back(passed.points(*ref).ids[ref->row]);
  }
  const Schema& schema = state.snapshot.schema();
  if (only_unlabeled) {
    std::erase_if(updates, [&](const v1::PointUpdate& update) {
      const std::optional<RowRef> ref = state.snapshot.Find(update.id());
      return !ref || state.snapshot.points(*ref).labels.has(ref->row);
    });
  }
  if (!updates.empty()) {
    KNN_ASSIGN_OR_RETURN(upserts, Updated(state.snapshot, *this));
    encoded_upserts = EncodePoints(schema, *upserts);
  }
  if (!upserts) {
    receipt.set_removed_count(state.Apply(record.change));
    return record;
  }

  upserts->ids = AssignIds(state, upserts->ids, receipt);
  if (receipt.first_assigned() + receipt.assigned_count() > kLastNumber) return OutOfIds();
  if (read_by && read_by.get() != &schema) KNN_RETURN_IF_ERROR(CheckValues(*upserts, schema));
  const std::vector<RowRef> kept = LastUses(upserts->ids);
  const bool keeps_all = kept.size() == upserts->size() && std::ranges::is_sorted(kept, {}, &RowRef::row);
  record.change.upserts = std::make_shared<Points>(
      keeps_all ? *std::move(upserts) : Points::Gather(schema, std::array{&std::as_const(*upserts)}, kept));
  record.encoded_upserts =
      keeps_all ? std::move(encoded_upserts) : TextColumn::Gather(std::array{&std::as_const(encoded_upserts)}, kept);
  const TextColumn& ids = keeps_all ? record.change.upserts->ids : upserts->ids;

  State next = state;
  receipt.set_removed_count(next.Apply(record.change));
  receipt.set_inserted_count(kept.size() - receipt.removed_count());
  if (insert_only && receipt.removed_count() > 0) KNN_RETURN_IF_ERROR(CheckNoneStored(state.snapshot, *this, ids));
  if (reservation && receipt.removed_count() > 0)
    KNN_RETURN_IF_ERROR(CheckStillFree(state.snapshot, *reservation, ids));
  KNN_RETURN_IF_ERROR(CheckLimits(next.snapshot, schema));
  next.next_id = std::max(next.next_id, receipt.first_assigned() + receipt.assigned_count());
  state = std::move(next);
  return record;
}

}  // namespace knn
