#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "core/data/change.h"
#include "core/store/store.h"
#include "knn/store/v1/records.pb.h"

namespace knn {

// One write as it is logged.
struct Record {
  Change change;
  TextColumn encoded_upserts;  // EncodePoints of change.upserts.
  std::string request_id;      // May be empty.
  store::v1::Receipt receipt;
};

// A collection's records in its database, laid out as docs/storage.md describes. Not thread-safe.
class Ledger {
 public:
  static constexpr uint32_t kFormatVersion = 1;
  using Time = std::chrono::system_clock::time_point;

  struct Contents {
    store::v1::Progress progress;
    v1::Fit fit;
    Points points;  // In id order.
  };

  // What a new collection's database starts with.
  static Batch FirstBatch(const std::string& name, const v1::CollectionSpec& spec);

  // FAILED_PRECONDITION if the format is not one that this build reads.
  static absl::Status CheckFormat(uint32_t version);

  explicit Ledger(std::unique_ptr<Database> database) : database_(std::move(database)) {}

  std::unique_ptr<Cache> OpenCache() { return database_->OpenCache(); }
  void Rest() { database_->Rest(); }

  absl::StatusOr<store::v1::Manifest> ReadManifest();
  absl::StatusOr<store::v1::Progress> ReadProgress();
  absl::StatusOr<Contents> ReadContents(const Schema& schema);
  // Finds every receipt of the 24 hours before `now`, and none that is over 48 hours old.
  absl::StatusOr<std::optional<store::v1::Receipt>> FindReceipt(const std::string& request_id, Time now);

  // Returns once all that reads show is on disk. It costs nothing unless the ledger is new or a write has failed.
  absl::Status Secure() { return database_->Write({}); }

  // Every receipt, as puts that AddReceipts takes.
  absl::StatusOr<Batch> ReadReceipts();

  // Each is one synced, atomic write.
  absl::Status AddReceipts(const Batch& receipts) { return database_->Write(receipts); }
  absl::Status Commit(std::span<const Record> records, const store::v1::Progress& progress, Time now);
  // For filling a new ledger.
  absl::Status AddPoints(const Schema& schema, Points points, const store::v1::Progress& progress);
  absl::Status SetFit(const v1::Fit& fit);
  absl::Status SetSpec(const std::string& name, const v1::CollectionSpec& spec, const v1::Fit& fit,
                       const store::v1::Progress& progress);

 private:
  // Returns false if there is no such key.
  absl::StatusOr<bool> Read(std::string_view key, google::protobuf::MessageLite& message);

  std::unique_ptr<Database> database_;
  int64_t swept_day_ = 0;  // The last day on which old receipts were deleted.
};

inline Ledger::Time TimeOf(const store::v1::LogPlace& place) {
  return std::chrono::system_clock::from_time_t(place.time());
}

}  // namespace knn
