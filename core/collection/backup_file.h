// The frame of a backup: a version, then checksummed records, laid out as docs/backup.md describes.
#pragma once

#include <google/protobuf/message_lite.h>

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"

namespace knn {

inline constexpr uint32_t kBackupVersion = 1;
// Holds the largest spec or point that requests can make, and bounds what a record is parsed into.
inline constexpr size_t kBackupRecordBytes = size_t{8} << 20;

// Takes the next bytes.
using ByteSink = absl::FunctionRef<absl::Status(std::string_view)>;
// Gives the next bytes, which last until it is called again, or none at the end.
using ByteSource = absl::FunctionRef<absl::StatusOr<std::string_view>()>;

class BackupWriter {
 public:
  // The sink must outlive the writer, which calls it once for each record.
  explicit BackupWriter(ByteSink sink, uint32_t version = kBackupVersion);

  absl::Status Write(const google::protobuf::MessageLite& record);

 private:
  // Checksums the pending bytes from `begin` on.
  void Seal(size_t begin);

  ByteSink sink_;
  std::string pending_;
  uint32_t checksum_ = 0;
};

// Uses no byte before its checksum has passed. Bytes that a writer did not make, in that order, are INVALID_ARGUMENT.
class BackupReader {
 public:
  // The source must outlive the reader.
  explicit BackupReader(ByteSource source) : source_(source) {}

  // Comes first. FAILED_PRECONDITION if the format is not one that this build reads.
  absl::Status ReadStart();
  absl::Status Read(google::protobuf::MessageLite& record);
  // Refuses any further byte.
  absl::Status ReadEnd();

 private:
  // Appends up to `count` bytes to block_, and fewer only at the end.
  absl::Status Take(size_t count);
  // Fills block_ up to `size` bytes, and checks them against the checksum that follows.
  absl::Status TakeSealed(size_t size);

  ByteSource source_;
  std::string_view unread_;
  std::string block_;
  uint64_t offset_ = 0;  // The number of bytes taken.
  uint32_t checksum_ = 0;
};

}  // namespace knn
