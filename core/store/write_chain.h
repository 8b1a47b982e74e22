// Proof that a database holds every write that it acknowledged.
//
// RocksDB takes a log or a MANIFEST that ends early for one that a crash cut short, and does not miss a log that is
// gone. So writes are numbered. Each stores its number as a key and deletes the one before, which leaves a stray key
// before any gap; and the last number is noted in a file of its own, which shows a loss at the end.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace rocksdb {
class DB;
class Env;
class RandomRWFile;
class WriteBatch;
}  // namespace rocksdb

namespace knn {

// The keys from this one on are the chain's.
inline constexpr std::string_view kChainPrefix = "~";

// Makes the batch the write of this number, counting from 1.
absl::Status AddLink(uint64_t number, rocksdb::WriteBatch& batch);

// Consecutive writes that are gone.
struct LostWrites {
  // As in "3 writes made after 2030-01-31T12:00:00.000Z".
  std::string ToString() const;

  uint64_t count = 0;
  std::string after;  // The time of the write before them. Empty if they were the first.
};

struct Chain {
  uint64_t last = 0;  // The highest number that is there.
  std::vector<LostWrites> lost;
};

// `mark` is the number of a write that is known to have been on disk.
absl::StatusOr<Chain> ReadChain(rocksdb::DB& db, uint64_t mark);

// The file with the number of the last write. It is set after that write's sync and has none of its own, so it can be
// behind the truth but never ahead. Not thread-safe.
class HighWaterMark {
 public:
  // Nothing if the file is missing or damaged.
  static std::optional<uint64_t> Read(rocksdb::Env& env, const std::string& folder);
  // Makes the file if need be, and sets it.
  static absl::StatusOr<std::unique_ptr<HighWaterMark>> Open(rocksdb::Env& env, const std::string& folder,
                                                             uint64_t number);

  explicit HighWaterMark(std::unique_ptr<rocksdb::RandomRWFile> file);
  ~HighWaterMark();

  // A failure of either only leaves the mark behind.
  void Set(uint64_t number);
  void Sync();

 private:
  std::unique_ptr<rocksdb::RandomRWFile> file_;
};

}  // namespace knn
