// Backups whose records are damaged and then given right checksums. Each must be refused with nothing left behind, or
// become a sound collection.
#include <zlib.h>

#include <cstring>
#include <utility>

#include "knn/store/v1/records.pb.h"
#include "tests/fuzz/bend.h"
#include "tests/fuzz/examine.h"

namespace knn::fuzz {
namespace {

// The layout is that of docs/backup.md: a start, and then each record's size and its bytes, all followed by checksums.
constexpr size_t kStartBytes = 12;
constexpr size_t kWordBytes = 4;

struct Backup {
  explicit Backup(std::string_view bytes) : start(bytes.substr(0, kStartBytes)) {
    for (size_t at = kStartBytes + kWordBytes; at < bytes.size(); at += 3 * kWordBytes + records.back().size()) {
      uint32_t size = 0;
      std::memcpy(&size, &bytes[at], kWordBytes);
      records.emplace_back(bytes.substr(at + 2 * kWordBytes, size));
    }
  }

  // The last record's size is stated as `size_error` more than it is.
  std::string Sealed(uint32_t size_error) const {
    std::string bytes;
    uint32_t checksum = 0;
    const auto word = [](uint32_t value) { return std::string(reinterpret_cast<const char*>(&value), kWordBytes); };
    const auto seal = [&](const std::string& block) {
      checksum = crc32_z(checksum, reinterpret_cast<const Bytef*>(block.data()), block.size());
      bytes += block + word(checksum);
    };
    seal(start);
    for (const std::string& record : records) {
      seal(word(record.size() + (&record == &records.back() ? size_error : 0)));
      seal(record);
    }
    return bytes;
  }

  std::string start;
  std::vector<std::string> records;  // The head, the fit, and batches of points.
};

void DamageOnePart(Backup& backup, Choices& choices) {
  std::vector<std::string>& records = backup.records;
  const size_t part = choices.Below(16);
  if (part < 5) return Damage(records[0], store::v1::BackupHead(), choices);
  if (part < 9) return Damage(records[1], v1::Fit(), choices);
  if (part < 13) return Damage(records.back(), v1::UpsertPointsRequest(), choices);
  if (part == 13) return Scramble(backup.start, choices);
  if (part == 14) return std::swap(records.back(), records[choices.Below(records.size())]);
  records.push_back(records.back());
}

}  // namespace

bool Fuzz(std::string_view input) {
  Choices choices(input);
  Site source;
  source.Fill(choices);
  const std::string whole = BackupOf(**source.catalog().Find("a"));
  Backup backup(whole);
  Require(backup.Sealed(0) == whole, "a backup is laid out as documented");
  do {
    DamageOnePart(backup, choices);
  } while (choices.OneIn(4));
  std::string bytes = backup.Sealed(choices.OneIn(32) ? choices.Among<uint32_t>({1, UINT32_MAX, 1U << 31}) : 0);
  if (choices.OneIn(16)) Scramble(bytes, choices);

  Site site;
  const absl::Status status = Restore(site.catalog(), "a", bytes);
  RequireWellWorded(status);
  if (!status.ok()) {
    Require(absl::IsInvalidArgument(status) || absl::IsFailedPrecondition(status), "a backup is blamed for its faults",
            status.ToString());
    Require(site.store().List()->empty() && site.store().draft_count() == 0, "a refused backup leaves nothing behind");
    return false;
  }
  site.Restart();
  const auto found = site.catalog().Find("a");
  RequireOk(found.status(), "a restored collection opens after a restart");
  WriteAndExamine(**found, choices);
  return true;
}

std::vector<std::string> Seeds() { return RandomInputs(300, 80); }

}  // namespace knn::fuzz
