// RocksDB trusts a table's footer, and parses its properties before it checks them. Debian builds it with assertions,
// so one flipped byte there could end the process. These parts are checked here before RocksDB sees them.
#pragma once

#include <memory>

namespace rocksdb {
struct BlockBasedTableOptions;
class Env;
}  // namespace rocksdb

namespace knn {

// Fixes the layout of new tables to the one that the guard reads.
void UseGuardedFormat(rocksdb::BlockBasedTableOptions& options);

// The same as `env`, which must outlive it, but a table that is damaged in those parts fails to open, as corrupt.
std::unique_ptr<rocksdb::Env> GuardTables(rocksdb::Env* env);

}  // namespace knn
