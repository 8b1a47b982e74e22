#include "core/store/rocks_database.h"

#include <rocksdb/cache.h>
#include <rocksdb/db.h>
#include <rocksdb/env.h>
#include <rocksdb/table.h>
#include <rocksdb/write_buffer_manager.h>

#include <utility>

#include "core/data/status.h"

namespace knn {
namespace {

absl::Status ToStatus(const rocksdb::Status& status) {
  if (status.ok()) return absl::OkStatus();
  if (status.IsCorruption()) return absl::DataLossError("stored data is damaged: " + status.ToString());
  if (status.IsNoSpace()) return absl::ResourceExhaustedError("the disk is full");
  return absl::UnavailableError("storage failed: " + status.ToString());
}

// RocksDB leaves alone the files in its folder that it does not know.
class FileCache final : public Cache {
 public:
  FileCache(rocksdb::Env* env, const std::string& folder) : env_(env), path_(folder + "/index.cache") {}

  std::string Read() override {
    std::string bytes;
    if (!rocksdb::ReadFileToString(env_, path_, &bytes).ok()) bytes.clear();
    return bytes;
  }

  absl::Status Write(std::string_view bytes) override {
    const std::string partial = path_ + "-partial";
    KNN_RETURN_IF_ERROR(ToStatus(rocksdb::WriteStringToFile(env_, bytes, partial)));
    return ToStatus(env_->RenameFile(partial, path_));
  }

 private:
  rocksdb::Env* env_;
  std::string path_;
};

class RocksDatabase final : public Database {
 public:
  RocksDatabase(rocksdb::Options options, std::string folder)
      : options_(std::move(options)), folder_(std::move(folder)) {}

  // In the log, damage to the last records cannot be told from a crash while writing them. In a table it can.
  ~RocksDatabase() override {
    if (writable_) db_->Flush({}).PermitUncheckedError();
  }

  // Opens the database unless it is open for writing. If it cannot be written, as on a full disk, it may still open for
  // reading.
  absl::Status Open(bool for_writing) {
    if (writable_) return absl::OkStatus();
    db_.reset();
    rocksdb::DB* db = nullptr;
    rocksdb::Status status = rocksdb::DB::Open(options_, folder_, &db);
    writable_ = status.ok();
    if (status.IsIOError() && !for_writing) status = rocksdb::DB::OpenForReadOnly(options_, folder_, &db);
    db_.reset(db);
    return ToStatus(status);
  }

  absl::Status Write(const Batch& batch) override {
    KNN_RETURN_IF_ERROR(Open(/*for_writing=*/true));
    rocksdb::WriteBatch updates(batch.keys.text_bytes() + batch.values.text_bytes() + 8 * batch.actions.size());
    for (size_t i = 0; i < batch.actions.size(); ++i) {
      const Batch::Action action = batch.actions[i];
      KNN_RETURN_IF_ERROR(ToStatus(action == Batch::Action::kPut ? updates.Put(batch.keys[i], batch.values[i])
                                   : action == Batch::Action::kDelete
                                       ? updates.Delete(batch.keys[i])
                                       : updates.DeleteRange(batch.keys[i], batch.values[i])));
    }
    rocksdb::WriteOptions options;
    options.sync = true;
    const rocksdb::Status status = db_->Write(options, &updates);
    // A database that has failed a write is not to be trusted until it has been recovered from its files.
    if (!status.ok()) {
      writable_ = false;
      db_.reset();
    }
    return ToStatus(status);
  }

  absl::StatusOr<std::optional<std::string>> Get(std::string_view key) override {
    if (!db_) KNN_RETURN_IF_ERROR(Open(/*for_writing=*/false));
    std::string value;
    const rocksdb::Status status = db_->Get({}, key, &value);
    if (status.IsNotFound()) return std::nullopt;
    KNN_RETURN_IF_ERROR(ToStatus(status));
    return value;
  }

  absl::Status Scan(std::string_view prefix, Visitor visit) override {
    if (!db_) KNN_RETURN_IF_ERROR(Open(/*for_writing=*/false));
    rocksdb::ReadOptions options;
    options.fill_cache = false;
    const std::unique_ptr<rocksdb::Iterator> at(db_->NewIterator(options));
    for (at->Seek(prefix); at->Valid() && at->key().starts_with(prefix); at->Next()) {
      KNN_RETURN_IF_ERROR(visit(at->key().ToStringView(), at->value().ToStringView()));
    }
    return ToStatus(at->status());
  }

  std::unique_ptr<Cache> OpenCache() override { return std::make_unique<FileCache>(options_.env, folder_); }

 private:
  rocksdb::Options options_;
  std::string folder_;
  std::unique_ptr<rocksdb::DB> db_;
  bool writable_ = false;
};

}  // namespace

RocksOpener::RocksOpener() {
  rocksdb::Options options;
  // The default would silently drop every write after a damaged record of the log.
  options.wal_recovery_mode = rocksdb::WALRecoveryMode::kTolerateCorruptedTailRecords;
  // Preallocation would cost each collection tens of megabytes of disk.
  options.allow_fallocate = false;
  // Recovery is by reopening, in RocksDatabase::Write.
  options.max_bgerror_resume_count = 0;
  options.write_buffer_size = size_t{32} << 20;
  options.write_buffer_manager = std::make_shared<rocksdb::WriteBufferManager>(size_t{96} << 20);
  options.compression = rocksdb::kLZ4Compression;
  options.max_open_files = 64;
  options.info_log_level = rocksdb::WARN_LEVEL;
  options.keep_log_file_num = 2;
  options.stats_dump_period_sec = 0;
  options.stats_persist_period_sec = 0;

  rocksdb::BlockBasedTableOptions table;
  table.block_size = size_t{32} << 10;
  table.block_cache = rocksdb::NewLRUCache(size_t{16} << 20);
  options.table_factory.reset(rocksdb::NewBlockBasedTableFactory(table));
  options_ = std::make_shared<rocksdb::Options>(std::move(options));
}

absl::StatusOr<std::unique_ptr<Database>> RocksOpener::Open(const std::filesystem::path& folder, bool create) const {
  rocksdb::Options options = *options_;
  options.create_if_missing = create;
  auto database = std::make_unique<RocksDatabase>(std::move(options), folder);
  KNN_RETURN_IF_ERROR(database->Open(/*for_writing=*/create));
  return database;
}

}  // namespace knn
