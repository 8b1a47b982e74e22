#include "core/store/rocks_options.h"

#include <rocksdb/cache.h>
#include <rocksdb/env.h>
#include <rocksdb/listener.h>
#include <rocksdb/options.h>
#include <rocksdb/table.h>
#include <rocksdb/write_buffer_manager.h>

#include <utility>

#include "core/store/table_guard.h"

namespace knn {
namespace {

// Recovery is by reopening. RocksDB's own, after a full disk, would race with that.
class NoRecovery final : public rocksdb::EventListener {
 public:
  void OnErrorRecoveryBegin(rocksdb::BackgroundErrorReason /*reason*/, rocksdb::Status /*error*/,
                            bool* recovers) override {
    *recovers = false;
  }
};

// RocksDB's own diary, LOG, fails an assertion on a full disk. Its errors also come back from the calls.
class NoDiary final : public rocksdb::Logger {
 public:
  using Logger::Logv;
  void Logv(const char* /*format*/, va_list /*arguments*/) override {}
};

absl::Status Damaged(const rocksdb::Status& status) {
  return absl::DataLossError("stored data is damaged: " + status.ToString());
}

}  // namespace

std::shared_ptr<const rocksdb::Options> MakeRocksOptions(const RocksSettings& settings) {
  const auto owner = std::make_shared<std::pair<std::unique_ptr<rocksdb::Env>, rocksdb::Options>>();
  auto& [env, options] = *owner;
  env = GuardTables(settings.env != nullptr ? settings.env : rocksdb::Env::Default());
  options.env = env.get();
  // The default would silently drop every write after a damaged record of the log.
  options.wal_recovery_mode = rocksdb::WALRecoveryMode::kTolerateCorruptedTailRecords;
  // Preallocation would cost each collection tens of megabytes of disk.
  options.allow_fallocate = false;
  options.max_bgerror_resume_count = 0;
  options.listeners.push_back(std::make_shared<NoRecovery>());
  options.write_buffer_size = settings.write_buffer_bytes;
  options.write_buffer_manager = std::make_shared<rocksdb::WriteBufferManager>(size_t{96} << 20);
  // An import is not slowed by compressing its tables, nor soon by merging them. Queries read none.
  options.compression_per_level = {rocksdb::kNoCompression, rocksdb::kLZ4Compression};
  options.level0_file_num_compaction_trigger = 8;
  options.max_open_files = 64;
  options.max_file_opening_threads = 1;
  options.db_host_id.clear();  // Or each table would name the machine.
  options.info_log = std::make_shared<NoDiary>();
  options.stats_dump_period_sec = 0;
  options.stats_persist_period_sec = 0;

  rocksdb::BlockBasedTableOptions table;
  UseGuardedFormat(table);
  table.block_size = size_t{32} << 10;
  table.block_cache = rocksdb::NewLRUCache(size_t{16} << 20);
  options.table_factory.reset(rocksdb::NewBlockBasedTableFactory(table));
  return {owner, &options};
}

rocksdb::Options ForReading(rocksdb::Options options) {
  options.write_buffer_manager.reset();
  return options;
}

// kSkipAnyCorruptedRecords would loop for ever on a record whose type is damaged.
rocksdb::Options ForReadingPastDamage(const rocksdb::Options& options) {
  rocksdb::Options lenient = ForReading(options);
  lenient.paranoid_checks = false;
  return lenient;
}

absl::Status ToStatus(const rocksdb::Status& status) {
  if (status.ok()) return absl::OkStatus();
  if (status.IsCorruption()) return Damaged(status);
  if (status.IsNoSpace()) return absl::ResourceExhaustedError("the disk is full");
  return absl::UnavailableError("storage failed: " + status.ToString());
}

absl::Status ToReadStatus(const rocksdb::Status& status) {
  const bool is_damage =
      status.IsPathNotFound() || status.IsNotFound() || status.IsInvalidArgument() || status.IsNotSupported();
  return is_damage ? Damaged(status) : ToStatus(status);
}

}  // namespace knn
