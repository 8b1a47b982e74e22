// RocksDB alone: each row's bytes under its number, in synced batches.
#include <rocksdb/db.h>
#include <rocksdb/slice_transform.h>

#include <array>
#include <memory>

#include "tests/bench/driver.h"

namespace knn::bench {
namespace {

void Check(const rocksdb::Status& status) {
  if (!status.ok()) throw std::runtime_error(status.ToString());
}

class Writer {
 public:
  explicit Writer(const Problem& problem) : problem_(problem) {}

  // Fills a new database, until the last batch is on disk.
  double Build(size_t batch_rows, size_t is_compressed) const {
    const std::filesystem::path folder = problem_.output.parent_path() / "rocksdb";
    std::filesystem::remove_all(folder);
    rocksdb::Options options;
    options.create_if_missing = true;
    options.compression = is_compressed != 0 ? rocksdb::kLZ4Compression : rocksdb::kNoCompression;
    options.memtable_insert_with_hint_prefix_extractor.reset(rocksdb::NewFixedPrefixTransform(1));
    rocksdb::DB* opened = nullptr;
    Check(rocksdb::DB::Open(options, folder, &opened));
    const std::unique_ptr<rocksdb::DB> db(opened);
    rocksdb::WriteOptions synced;
    synced.sync = true;
    return Seconds([&] {
      rocksdb::WriteBatch batch;
      std::array<char, 12> key;
      for (size_t row = 0; row < problem_.point_count(); ++row) {
        for (size_t digit = key.size(), rest = row; digit-- > 0; rest /= 10) key[digit] = '0' + rest % 10;
        const auto* values = reinterpret_cast<const char*>(&problem_.points[row * problem_.dimensions]);
        Check(batch.Put({key.data(), key.size()}, {values, problem_.dimensions * sizeof(float)}));
        if ((row + 1) % batch_rows != 0 && row + 1 != problem_.point_count()) continue;
        Check(db->Write(synced, &batch));
        batch.Clear();
      }
    });
  }

  static double Query(size_t /*k*/, size_t /*count*/) { throw std::invalid_argument("it only writes"); }
  static std::vector<uint32_t> Rows() { return {}; }

 private:
  const Problem& problem_;
};

}  // namespace
}  // namespace knn::bench

int main(int argc, char** argv) { return knn::bench::Drive<knn::bench::Writer>(argc, argv); }
