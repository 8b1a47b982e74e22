#include "core/store/write_chain.h"

#include <rocksdb/db.h>
#include <rocksdb/env.h>
#include <rocksdb/utilities/debug.h>

#include <charconv>
#include <utility>

#include "absl/time/clock.h"
#include "core/data/status.h"
#include "core/store/rocks_options.h"

namespace knn {
namespace {

constexpr size_t kDigits = 20;

std::string Digits(uint64_t number) { return fmt::format("{:0{}}", number, kDigits); }

uint64_t NumberAt(std::string_view text) {
  uint64_t number = 0;
  text = text.substr(0, kDigits);
  std::from_chars(text.begin(), text.end(), number);
  return number;
}

std::string KeyOf(uint64_t number) { return fmt::format("{}{}", kChainPrefix, Digits(number)); }
uint64_t NumberOf(std::string_view key) { return NumberAt(key.substr(kChainPrefix.size())); }

// The write after a gap has left a deletion of the gap's last key.
absl::StatusOr<uint64_t> EndOfGap(rocksdb::DB& db, uint64_t first, uint64_t next_live) {
  std::vector<rocksdb::KeyVersion> versions;
  KNN_RETURN_IF_ERROR(ToReadStatus(rocksdb::GetAllKeyVersions(&db, KeyOf(first), KeyOf(next_live), 1, &versions)));
  return versions.empty() ? first : NumberOf(versions[0].user_key);
}

std::string MarkPath(const std::string& folder) { return folder + "/acknowledged"; }

// The number twice, so that damage shows.
std::string MarkText(uint64_t number) { return fmt::format("{0} {0}\n", Digits(number)); }

}  // namespace

absl::Status AddLink(uint64_t number, rocksdb::WriteBatch& batch) {
  // Key 0 stays for good, to show that the first write is there.
  KNN_RETURN_IF_ERROR(ToStatus(number == 1 ? batch.Put(KeyOf(0), "") : batch.SingleDelete(KeyOf(number - 1))));
  return ToStatus(batch.Put(KeyOf(number), absl::FormatTime("%Y-%m-%dT%H:%M:%E3SZ", absl::Now(), absl::UTCTimeZone())));
}

std::string LostWrites::ToString() const {
  const std::string writes = fmt::format("{} write{}", count, count == 1 ? "" : "s");
  return after.empty() ? "the first " + writes : writes + " made after " + after;
}

absl::StatusOr<Chain> ReadChain(rocksdb::DB& db, uint64_t mark) {
  Chain chain;
  std::string time;
  bool is_expected = false;  // Whether the next key may be there without a gap before it.
  const std::unique_ptr<rocksdb::Iterator> at(db.NewIterator({}));
  for (at->Seek(kChainPrefix); at->Valid(); at->Next()) {
    const uint64_t number = NumberOf(at->key().ToStringView());
    if (!std::exchange(is_expected, number == 0) && number > 0) {
      KNN_ASSIGN_OR_RETURN(const uint64_t end, EndOfGap(db, chain.last + 1, number));
      chain.lost.push_back({.count = end - chain.last, .after = time});
    }
    chain.last = number;
    time = at->value().ToString();
  }
  KNN_RETURN_IF_ERROR(ToReadStatus(at->status()));
  if (mark > chain.last) chain.lost.push_back({.count = mark - chain.last, .after = time});
  return chain;
}

std::optional<uint64_t> HighWaterMark::Read(rocksdb::Env& env, const std::string& folder) {
  std::string text;
  if (!rocksdb::ReadFileToString(&env, MarkPath(folder), &text).ok()) return std::nullopt;
  const uint64_t number = NumberAt(text);
  return text == MarkText(number) ? std::optional(number) : std::nullopt;
}

absl::StatusOr<std::unique_ptr<HighWaterMark>> HighWaterMark::Open(rocksdb::Env& env, const std::string& folder,
                                                                   uint64_t number) {
  const std::string path = MarkPath(folder);
  if (!Read(env, folder)) {
    KNN_RETURN_IF_ERROR(ToStatus(rocksdb::WriteStringToFile(&env, MarkText(number), path, /*should_sync=*/true)));
  }
  std::unique_ptr<rocksdb::RandomRWFile> file;
  KNN_RETURN_IF_ERROR(ToStatus(env.NewRandomRWFile(path, &file, {})));
  auto mark = std::make_unique<HighWaterMark>(std::move(file));
  mark->Set(number);
  return mark;
}

HighWaterMark::HighWaterMark(std::unique_ptr<rocksdb::RandomRWFile> file) : file_(std::move(file)) {}

HighWaterMark::~HighWaterMark() = default;

void HighWaterMark::Set(uint64_t number) { file_->Write(0, MarkText(number)).PermitUncheckedError(); }

void HighWaterMark::Sync() { file_->Sync().PermitUncheckedError(); }

}  // namespace knn
