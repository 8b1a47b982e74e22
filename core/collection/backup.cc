#include "core/collection/backup.h"

#include <cmath>
#include <utility>

#include "core/collection/fit_check.h"
#include "core/collection/stored_collection.h"
#include "core/data/point_messages.h"
#include "core/data/status.h"
#include "core/features/lsh_spec.h"
#include "core/features/spec.h"
#include "core/search/checks.h"
#include "core/search/id_cursor.h"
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

// `last_id` is that of the point before these, or empty, and moves on to the last of them.
absl::StatusOr<Points> ReadBatch(const Schema& schema, const v1::UpsertPointsRequest& batch, std::string& last_id) {
  KNN_ASSIGN_OR_RETURN(Points points, ReadPoints(schema, batch));
  for (size_t row = 0; row < points.size(); ++row) {
    if (points.ids[row] <= last_id) {
      return Invalid("row {}: the id {} does not come after {}", row, Quote(points.ids[row]), Quote(last_id));
    }
    last_id = points.ids[row];
  }
  return points;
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
  IdCursor cursor(snapshot.views(), "");
  return WriteBackup(head, snapshot.schema(), snapshot.space().fit(), sink, [&] {
    const RowRef ref = cursor.Next().value_or(RowRef());
    return PointRef{&snapshot.points(ref), ref.row};
  });
}

absl::Status WriteBackup(const store::v1::BackupHead& head, const Schema& schema, const v1::Fit& fit, ByteSink sink,
                         absl::FunctionRef<absl::StatusOr<PointRef>()> next) {
  BackupWriter writer(sink);
  KNN_RETURN_IF_ERROR(writer.Write(head));
  KNN_RETURN_IF_ERROR(writer.Write(fit));
  v1::UpsertPointsRequest batch;
  for (uint64_t left = head.point_count(); left > 0; batch.Clear()) {
    for (size_t bytes = 0, rows = 0; left > 0 && bytes < kBatchBytes && rows < limits::kRowsPerRequest;
         ++rows, --left) {
      KNN_ASSIGN_OR_RETURN(const PointRef point, next());
      bytes += AppendPoint(schema, *point.points, point.row, batch);
    }
    KNN_RETURN_IF_ERROR(writer.Write(batch));
  }
  return absl::OkStatus();
}

absl::StatusOr<BackupContents> BackupContents::Open(ByteSource source) {
  BackupContents contents(source);
  auto& [reader, head, schema, fit] = contents;
  KNN_RETURN_IF_ERROR(reader.ReadStart());
  KNN_RETURN_IF_ERROR(reader.Read(head));
  head.mutable_progress()->clear_place();
  KNN_RETURN_IF_ERROR(Unsound("counters", CheckCounters(head.progress(), head.point_count())));
  absl::StatusOr<v1::CollectionSpec> spec = ResolveSpec(head.spec());
  KNN_RETURN_IF_ERROR(Unsound("spec", spec.status()));
  schema = std::make_shared<const Schema>(*std::move(spec));
  // CheckLimits would find this only once the tables were built.
  KNN_RETURN_IF_ERROR(Unsound("index", CheckIndexSize(schema->spec().index(), head.point_count())));
  KNN_RETURN_IF_ERROR(reader.Read(fit));
  KNN_RETURN_IF_ERROR(Unsound("fit", CheckFit(schema, fit, head.progress().sequence())));
  return contents;
}

absl::Status BackupContents::ReadPoints(absl::FunctionRef<absl::Status(Points)> take) {
  v1::UpsertPointsRequest batch;
  std::string last_id;
  for (uint64_t count = 0; count < head_.point_count();) {
    KNN_RETURN_IF_ERROR(reader_.Read(batch));
    absl::StatusOr<Points> points = ReadBatch(*schema_, batch, last_id);
    KNN_RETURN_IF_ERROR(Unsound(fmt::format("points from number {} on", count), points.status()));
    count += points->size();
    if (count > head_.point_count()) return Invalid("the backup has more than its {} points", head_.point_count());
    KNN_RETURN_IF_ERROR(take(*std::move(points)));
  }
  return reader_.ReadEnd();
}

absl::StatusOr<State> ReadBackup(const std::string& name, ByteSource source, Ledger ledger, Nursery& nursery) {
  KNN_ASSIGN_OR_RETURN(BackupContents contents, BackupContents::Open(source));
  const std::shared_ptr<const Schema>& schema = contents.schema();
  const store::v1::Progress& progress = contents.head().progress();
  KNN_RETURN_IF_ERROR(ledger.SetSpec(name, schema->spec(), contents.fit(), progress));
  const Space space(schema, contents.fit());
  Census census(space);
  KNN_RETURN_IF_ERROR(nursery.Admit(census.footprint()));
  KNN_RETURN_IF_ERROR(contents.ReadPoints([&](Points points) {
    census.Add(points);
    KNN_RETURN_IF_ERROR(nursery.Admit(census.footprint()));
    return ledger.AddPoints(*schema, std::move(points), progress);
  }));
  KNN_ASSIGN_OR_RETURN(State state, nursery.Build(schema, [&] { return ledger.ReadContents(*schema); }));
  KNN_RETURN_IF_ERROR(Unsound("points", CheckLimits(state.snapshot, *schema)));
  return state;
}

}  // namespace knn
