#include "core/store/salvage.h"

#include <rocksdb/db.h>
#include <rocksdb/env.h>
#include <rocksdb/sst_file_reader.h>

#include <algorithm>
#include <memory>
#include <set>
#include <utility>

#include "core/data/status.h"

namespace knn {
namespace {

using Db = std::unique_ptr<rocksdb::DB>;
using Cursor = std::unique_ptr<rocksdb::Iterator>;

constexpr size_t kBatchBytes = size_t{16} << 20;
// More than a key has: a short prefix, and an id or a request id.
constexpr size_t kKeyBytes = 272;

// Damage is worked around. Any other error could pass, and so ends the salvage.
absl::Status UnlessDamage(const absl::Status& status) { return absl::IsDataLoss(status) ? absl::OkStatus() : status; }

// The key plus 2 to the power of `bit`, as numbers of kKeyBytes bytes. Nothing if that overflows.
std::optional<std::string> Advanced(std::string key, size_t bit) {
  key.resize(kKeyBytes);
  unsigned carry = 1U << (bit % 8);
  for (size_t end = kKeyBytes - bit / 8; end > 0 && carry > 0; --end) {
    carry += static_cast<unsigned char>(key[end - 1]);
    key[end - 1] = static_cast<char>(carry);
    carry >>= 8;
  }
  return carry == 0 ? std::optional(key) : std::nullopt;
}

Cursor Seek(rocksdb::DB& db, std::string_view key) {
  static const rocksdb::Slice kEnd = kChainPrefix;
  rocksdb::ReadOptions options;
  options.iterate_upper_bound = &kEnd;
  Cursor at(db.NewIterator(options));
  at->Seek(key);
  return at;
}

// Where reading works again after it has failed just past `key`, or nothing if it never does. RocksDB cannot step over
// a bad block, so this takes ever longer strides until one clears it, and then shorter ones to find its edge.
std::optional<std::string> EndOfDamage(rocksdb::DB& db, std::string key) {
  const auto advance = [&](size_t bit) {
    std::optional<std::string> next = Advanced(key, bit);
    if (!next || Seek(db, *next)->status().ok()) return false;
    key = *std::move(next);
    return true;
  };
  size_t bit = 0;
  while (bit < 8 * kKeyBytes && advance(bit)) ++bit;
  while (bit > 0) advance(--bit);
  return Advanced(key, 0);
}

class Salvager {
 public:
  Salvager(const rocksdb::Options& options, std::string folder, std::string scratch, Database& copy)
      : options_(ForReadingPastDamage(options)), folder_(std::move(folder)), scratch_(std::move(scratch)), copy_(copy) {
    options_.force_consistency_checks = false;
  }

  absl::StatusOr<Losses> Run() {
    const uint64_t mark = HighWaterMark::Read(*options_.env, folder_).value_or(0);
    const absl::StatusOr<Db> original = Open(folder_);
    KNN_RETURN_IF_ERROR(UnlessDamage(original.status()));
    std::vector<rocksdb::LiveFileMetaData> tables;
    if (original.ok()) (*original)->GetLiveFilesMetaData(&tables);
    const bool is_readable =
        original.ok() && std::ranges::all_of(tables, [&](const auto& table) {
          return rocksdb::SstFileReader(options_).Open(folder_ + "/" + table.relative_filename).ok();
        });
    rocksdb::DB* source = is_readable ? original->get() : nullptr;
    absl::StatusOr<Chain> chain = is_readable ? ReadChain(*source, mark) : Chain();
    // Writes may be missing only because a damaged MANIFEST leaves their tables out.
    if (!is_readable || (chain.ok() && !chain->lost.empty())) {
      KNN_RETURN_IF_ERROR(Rebuild());
      if (!is_readable || !has_bad_table_) {
        source = rebuilt_.get();
        chain = ReadChain(*source, mark);
        if (!original.ok() && has_bad_table_) losses_.keys.emplace_back();
        for (const rocksdb::LiveFileMetaData& table : tables) {
          if (!rebuilt_from_.contains(table.relative_filename)) Doubt(table.smallestkey, table.largestkey);
        }
      }
    }
    KNN_RETURN_IF_ERROR(UnlessDamage(chain.status()));
    if (chain.ok()) losses_.writes = chain->lost;
    KNN_RETURN_IF_ERROR(CopyAll(*source));
    KNN_RETURN_IF_ERROR(copy_.Write(batch_));
    return losses_;
  }

 private:
  absl::StatusOr<Db> Open(const std::string& folder) const {
    rocksdb::DB* db = nullptr;
    KNN_RETURN_IF_ERROR(ToReadStatus(rocksdb::DB::OpenForReadOnly(options_, folder, &db)));
    return Db(db);
  }

  absl::Status CheckTable(const std::string& path) const {
    rocksdb::SstFileReader table(options_);
    KNN_RETURN_IF_ERROR(ToReadStatus(table.Open(path)));
    return ToReadStatus(table.VerifyChecksum());
  }

  // Makes a database of the logs and the sound tables alone, unless that has been done.
  absl::Status Rebuild() {
    if (rebuilt_) return absl::OkStatus();
    rocksdb::Env* env = options_.env;
    KNN_RETURN_IF_ERROR(ToStatus(env->CreateDir(scratch_)));
    std::vector<std::string> files;
    KNN_RETURN_IF_ERROR(ToStatus(env->GetChildren(folder_, &files)));
    for (const std::string& file : files) {
      const std::string path = folder_ + "/" + file;
      if (!file.ends_with(".sst") && !file.ends_with(".log")) continue;
      if (const absl::Status status = file.ends_with(".sst") ? CheckTable(path) : absl::OkStatus(); !status.ok()) {
        KNN_RETURN_IF_ERROR(UnlessDamage(status));
        has_bad_table_ = true;
        continue;
      }
      std::string bytes;
      KNN_RETURN_IF_ERROR(ToStatus(rocksdb::ReadFileToString(env, path, &bytes)));
      KNN_RETURN_IF_ERROR(ToStatus(rocksdb::WriteStringToFile(env, bytes, scratch_ + "/" + file)));
      rebuilt_from_.insert(file);
    }
    // RocksDB refuses a folder with nothing in it. It never gives a log this number.
    KNN_RETURN_IF_ERROR(ToStatus(rocksdb::WriteStringToFile(env, "", scratch_ + "/000001.log")));
    KNN_RETURN_IF_ERROR(ToStatus(rocksdb::RepairDB(scratch_, options_)));
    KNN_ASSIGN_OR_RETURN(rebuilt_, Open(scratch_));
    return absl::OkStatus();
  }

  // Notes that rebuilt_ lacks a table with these keys and some between them.
  void Doubt(const std::string& first, const std::string& last) {
    DoubtfulKeys& keys = losses_.keys.emplace_back();
    const Cursor at = Seek(*rebuilt_, last + '\0');
    if (at->Valid()) keys.before = at->key().ToString();
    at->SeekForPrev(first);
    if (at->Valid() && at->key() == first) at->Prev();
    if (at->Valid()) keys.after = at->key().ToString();
  }

  // Where a block is bad, the other files may still have its keys, in older or newer versions.
  absl::Status CopyAll(rocksdb::DB& source) {
    std::string last;
    Cursor at = Seek(source, "");
    while (true) {
      absl::Status status = CopyUntil(*at, std::nullopt, last);
      if (!absl::IsDataLoss(status) || at->status().ok()) return status;
      KNN_RETURN_IF_ERROR(Rebuild());
      losses_.keys.push_back({.after = last, .before = std::nullopt});
      const std::optional<std::string> end = EndOfDamage(source, last);
      KNN_RETURN_IF_ERROR(CopyUntil(*Seek(*rebuilt_, last + '\0'), end, last));
      if (!end) return absl::OkStatus();
      at = Seek(source, *end);
      if (!at->Valid()) return ToReadStatus(at->status());
      losses_.keys.back().before = at->key().ToString();
    }
  }

  // Sets `last` to each key that it copies.
  absl::Status CopyUntil(rocksdb::Iterator& at, const std::optional<std::string>& end, std::string& last) {
    for (; at.Valid() && (!end || at.key().ToStringView() < *end); at.Next()) {
      last = at.key().ToStringView();
      batch_.Put(last, at.value().ToStringView());
      if (batch_.bytes() >= kBatchBytes) KNN_RETURN_IF_ERROR(copy_.Write(std::exchange(batch_, {})));
    }
    return ToReadStatus(at.status());
  }

  rocksdb::Options options_;
  const std::string folder_;
  const std::string scratch_;
  Database& copy_;
  Batch batch_;
  Db rebuilt_;
  std::set<std::string> rebuilt_from_;
  bool has_bad_table_ = false;  // Which rebuilt_ leaves out.
  Losses losses_;
};

}  // namespace

absl::StatusOr<Losses> Salvage(const rocksdb::Options& options, const std::string& folder, const std::string& scratch,
                               Database& copy) {
  return Salvager(options, folder, scratch, copy).Run();
}

}  // namespace knn
