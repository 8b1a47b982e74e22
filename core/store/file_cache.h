#pragma once

#include <memory>
#include <string>

#include "core/store/store.h"

namespace rocksdb {
class Env;
}

namespace knn {

// A file for each entry, in a database's own folder: RocksDB leaves alone the files that it does not know.
std::unique_ptr<Cache> OpenFileCache(rocksdb::Env* env, std::string folder);

}  // namespace knn
