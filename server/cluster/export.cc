#include "server/cluster/export.h"

#include <algorithm>
#include <utility>

#include "core/data/status.h"
#include "core/search/id_cursor.h"
#include "core/store/stored_points.h"
#include "server/cluster/records.h"

namespace knn::cluster {
namespace {

constexpr size_t kPartBytes = size_t{1} << 20;

absl::Status CutShort() { return absl::UnavailableError("a replica's export was cut short"); }

class StateExport final : public Export {
 public:
  StateExport(std::shared_ptr<const State> state, Batch receipts)
      : state_(std::move(state)), receipts_(std::move(receipts)), cursor_(state_->snapshot.views(), "") {}

  absl::StatusOr<bool> Next(wire::ExportResponse& part) override {
    part.Clear();
    if (!std::exchange(has_begun_, true)) {
      WriteHead(*part.mutable_head());
      return true;
    }
    return AddPoints(part) || AddReceipts(part);
  }

 private:
  void WriteHead(wire::ExportHead& head) const {
    const Snapshot& snapshot = state_->snapshot;
    *head.mutable_settings()->mutable_spec() = snapshot.schema().spec();
    *head.mutable_settings()->mutable_fit() = snapshot.space().fit();
    *head.mutable_progress() = state_->progress();
    head.set_point_count(snapshot.count());
    head.set_memory_bytes(snapshot.bytes());
  }

  bool AddPoints(wire::ExportResponse& part) {
    const Snapshot& snapshot = state_->snapshot;
    size_t bytes = 0;
    for (std::optional<RowRef> ref; bytes < kPartBytes && (ref = cursor_.Next());) {
      const Points& points = snapshot.points(*ref);
      std::string& encoded = *part.mutable_points()->add_points();
      encoder_.Of(snapshot.schema(), points, ref->row).SerializeToString(&encoded);
      part.mutable_points()->add_ids()->assign(points.ids[ref->row]);
      bytes += encoded.size() + points.ids[ref->row].size();
    }
    return bytes > 0;
  }

  bool AddReceipts(wire::ExportResponse& part) {
    size_t bytes = 0;
    for (; bytes < kPartBytes && next_receipt_ < receipts_.size(); ++next_receipt_) {
      part.add_receipt_keys()->assign(receipts_.key(next_receipt_));
      part.add_receipts()->assign(receipts_.value(next_receipt_));
      bytes += receipts_.key(next_receipt_).size() + receipts_.value(next_receipt_).size();
    }
    return bytes > 0;
  }

  const std::shared_ptr<const State> state_;
  const Batch receipts_;
  IdCursor cursor_;
  PointEncoder encoder_;
  bool has_begun_ = false;
  size_t next_receipt_ = 0;
};

}  // namespace

std::unique_ptr<Export> ExportState(std::shared_ptr<const State> state, Batch receipts) {
  return std::make_unique<StateExport>(std::move(state), std::move(receipts));
}

absl::StatusOr<OpenExport> OpenExport::Of(std::unique_ptr<Export> parts) {
  wire::ExportResponse first;
  KNN_ASSIGN_OR_RETURN(const bool has_first, parts->Next(first));
  if (!has_first) return CutShort();
  return OpenExport{.head = std::move(*first.mutable_head()), .parts = std::move(parts)};
}

absl::Status Import(const std::string& name, OpenExport& source, Ledger& ledger) {
  const wire::ExportHead& head = source.head;
  const Schema schema(head.settings().spec());
  KNN_RETURN_IF_ERROR(ledger.SetSpec(name, schema.spec(), head.settings().fit(), head.progress()));
  uint64_t count = 0;
  for (wire::ExportResponse part;;) {
    KNN_ASSIGN_OR_RETURN(const bool more, source.parts->Next(part));
    if (!more) return count == head.point_count() ? absl::OkStatus() : CutShort();
    if (!part.has_points()) {
      Batch receipts;
      for (int i = 0; i < part.receipts_size(); ++i) receipts.Put(part.receipt_keys(i), part.receipts(i));
      KNN_RETURN_IF_ERROR(ledger.AddReceipts(receipts));
      continue;
    }
    KNN_ASSIGN_OR_RETURN(Points points, Decode(schema, part.points()));
    count += points.size();
    KNN_RETURN_IF_ERROR(ledger.AddPoints(schema, std::move(points), head.progress()));
  }
}

Gathering::Gathering(std::vector<OpenExport> shards) {
  for (OpenExport& shard : shards) shards_.push_back({.source = std::move(shard)});
}

uint64_t Gathering::point_count() const {
  uint64_t total = 0;
  for (const Shard& shard : shards_) total += shard.source.head.point_count();
  return total;
}

uint64_t Gathering::memory_bytes() const {
  uint64_t total = 0;
  for (const Shard& shard : shards_) total += shard.source.head.memory_bytes();
  return total;
}

uint64_t Gathering::next_id() const { return shards_[0].source.head.progress().next_id(); }

std::vector<uint64_t> Gathering::sequences() const {
  std::vector<uint64_t> sequences;
  sequences.reserve(shards_.size());
  for (const Shard& shard : shards_) sequences.push_back(shard.source.head.progress().sequence());
  return sequences;
}

absl::Status Gathering::Next(wire::PointBatch& batch) {
  batch.Clear();
  for (size_t bytes = 0; bytes < kPartBytes;) {
    Shard* least = nullptr;
    for (Shard& shard : shards_) {
      if (shard.taken == shard.source.head.point_count()) continue;
      if (!shard.has_point()) {
        shard.row = 0;
        KNN_ASSIGN_OR_RETURN(const bool more, shard.source.parts->Next(shard.part));
        if (!more || !shard.has_point()) return CutShort();
      }
      if (least == nullptr || shard.part.points().ids(shard.row) < least->part.points().ids(least->row)) least = &shard;
    }
    if (least == nullptr) break;
    wire::PointBatch& from = *least->part.mutable_points();
    bytes += from.ids(least->row).size() + from.points(least->row).size();
    batch.add_ids()->swap(*from.mutable_ids(least->row));
    batch.add_points()->swap(*from.mutable_points(least->row));
    ++least->row;
    ++least->taken;
  }
  return absl::OkStatus();
}

absl::StatusOr<Points> Gathering::All(const Schema& schema) {
  Points points(schema);
  PointDecoder decoder(schema, &points);
  for (wire::PointBatch batch; points.size() < point_count();) {
    KNN_RETURN_IF_ERROR(Next(batch));
    for (int row = 0; row < batch.ids_size(); ++row)
      KNN_RETURN_IF_ERROR(decoder.Append(batch.ids(row), batch.points(row)));
  }
  return points;
}

}  // namespace knn::cluster
