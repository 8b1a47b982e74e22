#include "core/collection/backup_file.h"

#include <google/protobuf/io/coded_stream.h>

#include <array>

#include "core/data/checksum.h"
#include "core/data/status.h"

namespace knn {
namespace {

constexpr std::string_view kMagic = "\x89KNNBAK\n";
constexpr size_t kWordBytes = 4;

void AppendWord(uint32_t word, std::string& out) {
  std::array<uint8_t, kWordBytes> bytes{};
  google::protobuf::io::CodedOutputStream::WriteLittleEndian32ToArray(word, bytes.data());
  out.append(bytes.begin(), bytes.end());
}

uint32_t PopWord(std::string& bytes) {
  uint32_t word = 0;
  const size_t at = bytes.size() - kWordBytes;
  google::protobuf::io::CodedInputStream::ReadLittleEndian32FromArray(reinterpret_cast<uint8_t*>(&bytes[at]), &word);
  bytes.resize(at);
  return word;
}

absl::Status CheckRecordSize(size_t size) {
  return CheckCount("the size of one of the backup's records", size, kBackupRecordBytes);
}

}  // namespace

BackupWriter::BackupWriter(ByteSink sink, uint32_t version) : sink_(sink), pending_(kMagic) {
  AppendWord(version, pending_);
  Seal(0);
}

absl::Status BackupWriter::Write(const google::protobuf::MessageLite& record) {
  const size_t size = record.ByteSizeLong();
  KNN_RETURN_IF_ERROR(CheckRecordSize(size));
  AppendWord(size, pending_);
  Seal(pending_.size() - kWordBytes);
  record.AppendToString(&pending_);
  Seal(pending_.size() - size);
  absl::Status status = sink_(pending_);
  pending_.clear();
  return status;
}

// One sum runs through the file, so a record passes only in its own place. It leaves out the stored checksums, as a CRC
// that takes in its own value forgets all that came before.
void BackupWriter::Seal(size_t begin) {
  checksum_ = Crc32(std::string_view(pending_).substr(begin), checksum_);
  AppendWord(checksum_, pending_);
}

absl::Status BackupReader::ReadStart() {
  KNN_RETURN_IF_ERROR(Take(kMagic.size()));
  if (block_.empty()) return Invalid("the backup is empty");
  if (!kMagic.starts_with(block_)) return Invalid("this is not a knn backup, or its first bytes are damaged");
  KNN_RETURN_IF_ERROR(TakeSealed(kMagic.size() + kWordBytes));
  const uint32_t version = PopWord(block_);
  if (version == kBackupVersion) return absl::OkStatus();
  return Error(absl::StatusCode::kFailedPrecondition,
               "the backup is in format version {}, and this knnd reads {}; restore it with a newer knnd", version,
               kBackupVersion);
}

absl::Status BackupReader::Read(google::protobuf::MessageLite& record) {
  const uint64_t start = offset_;
  block_.clear();
  KNN_RETURN_IF_ERROR(TakeSealed(kWordBytes));
  const uint32_t size = PopWord(block_);
  KNN_RETURN_IF_ERROR(CheckRecordSize(size));
  KNN_RETURN_IF_ERROR(TakeSealed(size));
  if (record.ParseFromString(block_)) return absl::OkStatus();
  return Invalid("the backup's record at byte {} is not a {}", start, record.GetTypeName());
}

absl::Status BackupReader::ReadEnd() {
  block_.clear();
  KNN_RETURN_IF_ERROR(Take(1));
  return block_.empty() ? absl::OkStatus() : Invalid("the backup ends after {} bytes, but more follow", offset_ - 1);
}

absl::Status BackupReader::Take(size_t count) {
  while (count > 0) {
    if (unread_.empty()) {
      KNN_ASSIGN_OR_RETURN(unread_, source_());
      if (unread_.empty()) break;
    }
    const std::string_view part = unread_.substr(0, count);
    block_ += part;
    unread_.remove_prefix(part.size());
    offset_ += part.size();
    count -= part.size();
  }
  return absl::OkStatus();
}

absl::Status BackupReader::TakeSealed(size_t size) {
  const size_t sealed_size = size + kWordBytes;
  KNN_RETURN_IF_ERROR(Take(sealed_size - block_.size()));
  if (block_.size() < sealed_size) return Invalid("the backup is cut off after {} bytes", offset_);
  const uint32_t stored = PopWord(block_);
  checksum_ = Crc32(block_, checksum_);
  if (stored == checksum_) return absl::OkStatus();
  return Invalid("the backup is damaged: bytes {} to {} do not match their checksum", offset_ - sealed_size,
                 offset_ - 1);
}

}  // namespace knn
