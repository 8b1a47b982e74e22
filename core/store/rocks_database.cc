#include "core/store/rocks_database.h"

#include <rocksdb/db.h>
#include <rocksdb/env.h>

#include <algorithm>
#include <utility>

#include "core/data/status.h"
#include "core/store/file_cache.h"
#include "core/store/write_chain.h"

namespace knn {
namespace {

constexpr size_t kLinkBytes = 128;
constexpr size_t kLongLogBytes = size_t{4} << 20;

rocksdb::Options UpToDamage(rocksdb::Options options) {
  options.wal_recovery_mode = rocksdb::WALRecoveryMode::kPointInTimeRecovery;
  return options;
}

class RocksDatabase final : public Database {
 public:
  RocksDatabase(rocksdb::Options options, std::string folder)
      : options_(std::move(options)), folder_(std::move(folder)) {}

  // Damage to a table costs less than damage to the log.
  ~RocksDatabase() override {
    if (!mark_) return;
    db_->Flush({}).PermitUncheckedError();
    mark_->Sync();
  }

  absl::Status Create() {
    rocksdb::Options options = options_;
    options.create_if_missing = true;
    return OpenForWriting(options);
  }

  // Opens the database for reading, unless it is open. This comes before any opening for writing, which would delete a
  // log that ends early along with what could be saved of it.
  absl::Status Inspect() {
    if (db_) return absl::OkStatus();
    const std::optional<uint64_t> mark = HighWaterMark::Read(*options_.env, folder_);
    last_write_ = std::max(last_write_, mark.value_or(0));
    const absl::Status status = OpenForReading(ForReading(options_));
    // A power cut can leave the last record at its full length, with holes. If no write is missing, whether reading
    // stops at the bad record or goes on, it was never acknowledged.
    has_torn_log_ = absl::IsDataLoss(status) && mark && OpenForReading(ForReading(UpToDamage(options_))).ok() &&
                    OpenForReading(ForReadingPastDamage(options_)).ok();
    return has_torn_log_ ? absl::OkStatus() : status;
  }

  absl::Status Write(const Batch& batch) override {
    if (!mark_) {
      KNN_RETURN_IF_ERROR(Inspect());
      KNN_RETURN_IF_ERROR(OpenForWriting(has_torn_log_ ? UpToDamage(options_) : options_));
    }
    if (batch.size() == 0) return absl::OkStatus();
    rocksdb::WriteBatch updates(batch.bytes() + 8 * batch.size() + kLinkBytes);
    for (size_t i = 0; i < batch.size(); ++i) {
      const Batch::Action action = batch.action(i);
      KNN_RETURN_IF_ERROR(ToStatus(action == Batch::Action::kPut ? updates.Put(batch.key(i), batch.value(i))
                                   : action == Batch::Action::kDelete
                                       ? updates.Delete(batch.key(i))
                                       : updates.DeleteRange(batch.key(i), batch.value(i))));
    }
    KNN_RETURN_IF_ERROR(AddLink(last_write_ + 1, updates));
    rocksdb::WriteOptions options;
    options.sync = true;
    const rocksdb::Status status = db_->Write(options, &updates);
    if (status.ok()) {
      mark_->Set(++last_write_);
    } else {
      // A database that has failed a write is not to be trusted until it has been recovered from its files.
      mark_.reset();
      db_.reset();
    }
    return ToStatus(status);
  }

  absl::StatusOr<std::optional<std::string>> Get(std::string_view key) override {
    KNN_RETURN_IF_ERROR(Inspect());
    std::string value;
    const rocksdb::Status status = db_->Get({}, key, &value);
    if (status.IsNotFound()) return std::nullopt;
    KNN_RETURN_IF_ERROR(ToReadStatus(status));
    return value;
  }

  absl::Status Scan(std::string_view prefix, Visitor visit) override {
    KNN_RETURN_IF_ERROR(Inspect());
    const rocksdb::Slice end = kChainPrefix;
    rocksdb::ReadOptions options;
    options.fill_cache = false;
    options.iterate_upper_bound = &end;
    const std::unique_ptr<rocksdb::Iterator> at(db_->NewIterator(options));
    for (at->Seek(prefix); at->Valid() && at->key().starts_with(prefix); at->Next()) {
      KNN_RETURN_IF_ERROR(visit(at->key().ToStringView(), at->value().ToStringView()));
    }
    return ToReadStatus(at->status());
  }

  // An opening after a crash replays the log twice.
  void Rest() override {
    uint64_t bytes = 0;
    if (!mark_ || !db_->GetIntProperty(rocksdb::DB::Properties::kCurSizeActiveMemTable, &bytes) ||
        bytes < kLongLogBytes)
      return;
    rocksdb::FlushOptions options;
    options.wait = false;
    options.allow_write_stall = true;
    db_->Flush(options).PermitUncheckedError();
  }

  std::unique_ptr<Cache> OpenCache() override { return OpenFileCache(options_.env, folder_); }

 private:
  absl::Status OpenForReading(const rocksdb::Options& options) {
    db_.reset();
    rocksdb::DB* db = nullptr;
    KNN_RETURN_IF_ERROR(ToReadStatus(rocksdb::DB::OpenForReadOnly(options, folder_, &db)));
    return Adopt(std::unique_ptr<rocksdb::DB>(db)).status();
  }

  // RocksDB moves the log into a synced table, so all that can be read afterwards is on disk.
  absl::Status OpenForWriting(const rocksdb::Options& options) {
    db_.reset();
    rocksdb::DB* db = nullptr;
    KNN_RETURN_IF_ERROR(ToStatus(rocksdb::DB::Open(options, folder_, &db)));
    KNN_ASSIGN_OR_RETURN(last_write_, Adopt(std::unique_ptr<rocksdb::DB>(db)));
    KNN_ASSIGN_OR_RETURN(mark_, HighWaterMark::Open(*options_.env, folder_, last_write_));
    return absl::OkStatus();
  }

  // Keeps the database if no write is missing, and returns the number of its last.
  absl::StatusOr<uint64_t> Adopt(std::unique_ptr<rocksdb::DB> db) {
    KNN_ASSIGN_OR_RETURN(const Chain chain, ReadChain(*db, last_write_));
    if (!chain.lost.empty()) return absl::DataLossError("stored data is damaged: it lacks " + chain.lost[0].ToString());
    db_ = std::move(db);
    return chain.last;
  }

  const rocksdb::Options options_;
  const std::string folder_;
  std::unique_ptr<rocksdb::DB> db_;
  std::unique_ptr<HighWaterMark> mark_;  // Set while db_ can be written.
  uint64_t last_write_ = 0;              // The highest number that is known to be on disk.
  bool has_torn_log_ = false;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Database>> CreateRocksDatabase(const rocksdb::Options& options, std::string folder) {
  auto database = std::make_unique<RocksDatabase>(options, std::move(folder));
  KNN_RETURN_IF_ERROR(database->Create());
  return database;
}

absl::StatusOr<std::unique_ptr<Database>> OpenRocksDatabase(const rocksdb::Options& options, std::string folder) {
  auto database = std::make_unique<RocksDatabase>(options, std::move(folder));
  KNN_RETURN_IF_ERROR(database->Inspect());
  return database;
}

}  // namespace knn
