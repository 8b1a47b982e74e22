#include "core/collection/backup.h"

#include <chrono>
#include <cmath>
#include <limits>
#include <utility>

#include "core/collection/fit_check.h"
#include "core/collection/write.h"
#include "core/data/point_messages.h"
#include "core/data/status.h"
#include "core/features/lsh_spec.h"
#include "core/features/spec.h"
#include "core/search/checks.h"
#include "core/search/id_cursor.h"
#include "core/store/stored_points.h"
#include "knn/v1/limits.h"

namespace knn {
namespace {

// A record of points ends with the one that takes it past this size.
constexpr size_t kBatchBytes = size_t{1} << 20;
// About what a value or a message costs beyond its content. It also keeps a record's cells within a request's limit.
constexpr size_t kOverheadBytes = 8;

// Each of these three returns about the number of bytes that it added.
size_t AppendCell(const Schema& schema, const Rows& rows, size_t row, size_t feature, v1::ColumnValues& out) {
  const v1::Column& column = schema.column(feature);
  const size_t slot = schema.slot(feature);
  const bool nominal = column.type() == v1::COLUMN_TYPE_NOMINAL;
  const double number = nominal ? 0 : rows.numbers_of(row)[slot];
  const bool missing = nominal ? !rows.categories[slot].has(row) : std::isnan(number);
  if (missing) out.add_missing(out.numbers_size() + out.texts_size());
  if (column.type() == v1::COLUMN_TYPE_NUMERIC) {
    out.add_numbers(missing ? 0 : number);
    return kOverheadBytes;
  }
  std::string& text = *out.add_texts();
  if (!missing) text = nominal ? rows.categories[slot][row] : column.levels(static_cast<int>(number));
  return kOverheadBytes + text.size();
}

size_t AppendPacked(const Schema& schema, const Rows& rows, size_t row, v1::Features& out) {
  if (!schema.is_table()) {
    out.mutable_bit_vectors()->set_length(schema.length());
    out.mutable_bit_vectors()->mutable_packed()->append(rows.strings[row]);
    return rows.strings[row].size();
  }
  auto& columns = *out.mutable_rows()->mutable_columns();
  size_t bytes = 0;
  for (int feature = 0; std::cmp_less(feature, schema.feature_count()); ++feature) {
    if (feature == columns.size()) columns.Add()->set_name(schema.column(feature).name());
    bytes += AppendCell(schema, rows, row, feature, columns[feature]);
  }
  return bytes;
}

size_t AppendPoint(const Schema& schema, const Points& points, size_t row, v1::UpsertPointsRequest& batch) {
  v1::Point& point = *batch.add_points();
  size_t bytes = kOverheadBytes;
  // In a point of their own, these would spell out every column's name, or take a byte for each bit.
  if (schema.is_table() || schema.spec().has_bits()) {
    bytes += AppendPacked(schema, points.rows, row, *batch.mutable_features());
    WriteAllButFeatures(points, row, point);
  } else {
    WritePoint(schema, points, row, point);
  }
  return bytes + point.ByteSizeLong();
}

absl::Status Unsound(std::string_view part, const absl::Status& error) {
  return error.ok() ? error : At(fmt::format("the backup's {} cannot be restored", part), error);
}

absl::Status CheckCounters(const store::v1::BackupHead& head) {
  const store::v1::Progress& progress = head.progress();
  KNN_RETURN_IF_ERROR(CheckCount("the number of points", head.point_count(), std::numeric_limits<uint32_t>::max()));
  KNN_RETURN_IF_ERROR(CheckCount("the number of writes", progress.sequence(), std::numeric_limits<int64_t>::max()));
  if (progress.sequence() == 0 && head.point_count() > 0) return Invalid("there are points, but no writes");
  return CheckCount("the number of digits of the next id", AssignedId(progress.next_id()).size(), AssignedId(0).size());
}

// `last_id` is that of the point before these, or empty, and moves on to the last of them.
absl::StatusOr<Record> ReadBatch(const Schema& schema, const v1::UpsertPointsRequest& batch, std::string& last_id) {
  KNN_ASSIGN_OR_RETURN(Points points, ReadPoints(schema, batch));
  for (size_t row = 0; row < points.size(); ++row) {
    if (points.ids[row] <= last_id) {
      return Invalid("row {}: the id {} does not come after {}", row, Quote(points.ids[row]), Quote(last_id));
    }
    last_id = points.ids[row];
  }
  Record record;
  record.encoded_upserts = EncodePoints(schema, points);
  record.change.upserts = std::make_shared<Points>(std::move(points));
  return record;
}

absl::Status StorePoints(const Space& space, const store::v1::BackupHead& head, BackupReader& reader, Ledger& ledger,
                         Nursery& nursery) {
  Census census(space);
  KNN_RETURN_IF_ERROR(nursery.Admit(census.footprint()));
  v1::UpsertPointsRequest batch;
  std::string last_id;
  for (uint64_t count = 0; count < head.point_count();) {
    KNN_RETURN_IF_ERROR(reader.Read(batch));
    const absl::StatusOr<Record> record = ReadBatch(space.schema(), batch, last_id);
    KNN_RETURN_IF_ERROR(Unsound(fmt::format("points from number {} on", count), record.status()));
    count += record->change.upserts->size();
    if (count > head.point_count()) return Invalid("the backup has more than its {} points", head.point_count());
    census.Add(*record->change.upserts);
    KNN_RETURN_IF_ERROR(nursery.Admit(census.footprint()));
    KNN_RETURN_IF_ERROR(ledger.Commit({&*record, 1}, head.progress(), std::chrono::system_clock::now()));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status WriteBackup(const std::string& name, const State& state, ByteSink sink) {
  const Snapshot& snapshot = state.snapshot;
  store::v1::BackupHead head;
  head.set_name(name);
  *head.mutable_spec() = snapshot.schema().spec();
  head.mutable_progress()->set_sequence(state.sequence);
  head.mutable_progress()->set_next_id(state.next_id);
  head.set_point_count(snapshot.count());
  BackupWriter writer(sink);
  KNN_RETURN_IF_ERROR(writer.Write(head));
  KNN_RETURN_IF_ERROR(writer.Write(snapshot.space().fit()));

  IdCursor cursor(snapshot.views(), "");
  v1::UpsertPointsRequest batch;
  for (std::optional<RowRef> ref = cursor.Next(); ref; batch.Clear()) {
    for (size_t bytes = 0, rows = 0; ref && bytes < kBatchBytes && rows < limits::kRowsPerRequest; ++rows) {
      bytes += AppendPoint(snapshot.schema(), snapshot.points(*ref), ref->row, batch);
      ref = cursor.Next();
    }
    KNN_RETURN_IF_ERROR(writer.Write(batch));
  }
  return absl::OkStatus();
}

absl::StatusOr<State> ReadBackup(const std::string& name, ByteSource source, Ledger ledger, Nursery& nursery) {
  BackupReader reader(source);
  KNN_RETURN_IF_ERROR(reader.ReadStart());
  store::v1::BackupHead head;
  KNN_RETURN_IF_ERROR(reader.Read(head));
  KNN_RETURN_IF_ERROR(Unsound("counters", CheckCounters(head)));
  absl::StatusOr<v1::CollectionSpec> spec = ResolveSpec(head.spec());
  KNN_RETURN_IF_ERROR(Unsound("spec", spec.status()));
  const auto schema = std::make_shared<const Schema>(*std::move(spec));
  // CheckLimits would find this only once the tables were built.
  if (const v1::Index& index = schema->spec().index(); index.has_lsh()) {
    KNN_RETURN_IF_ERROR(
        Unsound("index", CheckLshMemory(index.lsh().hashes(), index.lsh().tables(), head.point_count(), 0)));
  }
  v1::Fit fit;
  KNN_RETURN_IF_ERROR(reader.Read(fit));
  KNN_RETURN_IF_ERROR(Unsound("fit", CheckFit(schema, fit, head.progress().sequence())));

  KNN_RETURN_IF_ERROR(ledger.SetSpec(name, schema->spec(), fit, head.progress()));
  KNN_RETURN_IF_ERROR(StorePoints(Space(schema, fit), head, reader, ledger, nursery));
  KNN_RETURN_IF_ERROR(reader.ReadEnd());

  KNN_ASSIGN_OR_RETURN(State state, nursery.Build(schema, [&] { return ledger.ReadContents(*schema); }));
  KNN_RETURN_IF_ERROR(Unsound("points", CheckLimits(state.snapshot, *schema)));
  return state;
}

}  // namespace knn
