// How RocksDB is set up, and what its errors mean.
#pragma once

#include <cstddef>
#include <memory>

#include "absl/status/status.h"

namespace rocksdb {
class Env;
struct Options;
class Status;
}  // namespace rocksdb

namespace knn {

// The defaults suit a server. Tests bring a disk that fails, and shrink the buffer to reach every path with few writes.
struct RocksSettings {
  // Every change to the data folder goes through it. It must outlive the store. Null for the machine's own.
  rocksdb::Env* env = nullptr;
  // A database moves its log into a table at about this size.
  size_t write_buffer_bytes = size_t{32} << 20;
};

// The databases that are opened with these share one block cache and one budget for write buffers. A copy of the
// options must not outlive them.
std::shared_ptr<const rocksdb::Options> MakeRocksOptions(const RocksSettings& settings);

// The same for a database that is only read, whose buffers cannot be flushed and so stay out of the budget.
rocksdb::Options ForReading(rocksdb::Options options);

// The same, but it reads on past the bad records of a log. A table that does not open must be ruled out first, as
// RocksDB 7.8 frees memory twice when an iterator meets one.
rocksdb::Options ForReadingPastDamage(const rocksdb::Options& options);

absl::Status ToStatus(const rocksdb::Status& status);
// For reading a database that exists. A file that is missing or makes no sense is then damage too.
absl::Status ToReadStatus(const rocksdb::Status& status);

}  // namespace knn
