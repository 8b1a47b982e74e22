#include "core/store/table_guard.h"

#include <google/protobuf/io/coded_stream.h>
#include <rocksdb/file_checksum.h>
#include <rocksdb/file_system.h>
#include <rocksdb/table.h>

#include <bit>
#include <optional>
#include <string>
#include <string_view>

namespace knn {
namespace {

using google::protobuf::io::CodedInputStream;  // RocksDB's varints and fixed integers are the same.
using rocksdb::IOStatus;

constexpr uint32_t kTableFormat = 5;
// The footer has the kind of checksum, the handles of the list of meta blocks and of the index, and at kFormatAt the
// format.
constexpr size_t kFooterBytes = 53;
constexpr size_t kFormatAt = 41;
// After each block come its kind of compression, and a masked checksum of both.
constexpr size_t kTrailerBytes = 5;
constexpr uint32_t kChecksumMask = 0xa282ead8;
constexpr std::string_view kPropertiesName = "rocksdb.properties";

struct Handle {
  uint64_t offset = 0;
  uint64_t size = 0;
};

CodedInputStream StreamOf(std::string_view bytes) {
  return CodedInputStream(reinterpret_cast<const uint8_t*>(bytes.data()), static_cast<int>(bytes.size()));
}

// Nothing unless the block is within the file.
std::optional<Handle> ReadHandle(CodedInputStream& in, uint64_t file_size) {
  Handle handle;
  const bool is_valid = in.ReadVarint64(&handle.offset) && in.ReadVarint64(&handle.size) && handle.offset < file_size &&
                        handle.size < file_size - handle.offset;
  return is_valid ? std::optional(handle) : std::nullopt;
}

uint32_t Fixed32(std::string_view bytes) {
  uint32_t value = 0;
  StreamOf(bytes).ReadLittleEndian32(&value);
  return value;
}

bool HasItsChecksum(std::string_view block) {
  const std::string_view covered = block.substr(0, block.size() - sizeof(uint32_t));
  const auto generator = rocksdb::GetFileChecksumGenCrc32cFactory()->CreateFileChecksumGenerator({});
  generator->Update(covered.data(), covered.size());
  generator->Finalize();
  uint32_t checksum = 0;
  for (const char byte : generator->GetChecksum()) checksum = checksum << 8 | static_cast<uint8_t>(byte);
  return std::rotr(checksum, 15) + kChecksumMask == Fixed32(block.substr(covered.size()));
}

IOStatus CheckTable(const rocksdb::FSRandomAccessFile& file, uint64_t size, const std::string& path) {
  IOStatus status;
  std::string bytes;
  const auto read = [&](uint64_t offset, uint64_t count) {
    std::string scratch(count, '\0');
    rocksdb::Slice result;
    status = file.Read(offset, count, {}, &result, scratch.data(), nullptr);
    bytes = result.ToString();
    return status.ok() && bytes.size() == count;
  };
  const auto read_block = [&](const std::optional<Handle>& block) {
    return block && read(block->offset, block->size + kTrailerBytes) && HasItsChecksum(bytes);
  };
  const auto is_sound = [&] {
    if (size < kFooterBytes || !read(size - kFooterBytes, kFooterBytes)) return false;
    if (bytes[0] != rocksdb::kCRC32c || Fixed32(bytes.substr(kFormatAt)) != kTableFormat) return false;
    CodedInputStream footer = StreamOf(std::string_view(bytes).substr(1));
    const std::optional<Handle> list = ReadHandle(footer, size);
    if (!ReadHandle(footer, size) || !read_block(list)) return false;
    const size_t name = bytes.find(kPropertiesName);
    if (name == std::string::npos) return false;
    CodedInputStream entry = StreamOf(std::string_view(bytes).substr(name + kPropertiesName.size()));
    return read_block(ReadHandle(entry, size));
  };
  return is_sound() || !status.ok() ? status : IOStatus::Corruption("bad footer or properties in " + path);
}

class GuardedFiles final : public rocksdb::FileSystemWrapper {
 public:
  using FileSystemWrapper::FileSystemWrapper;

  const char* Name() const override { return "GuardedFiles"; }

  IOStatus NewRandomAccessFile(const std::string& path, const rocksdb::FileOptions& options,
                               std::unique_ptr<rocksdb::FSRandomAccessFile>* file,
                               rocksdb::IODebugContext* debug) override {
    IOStatus status = target()->NewRandomAccessFile(path, options, file, debug);
    if (!status.ok() || !path.ends_with(".sst")) return status;
    uint64_t size = 0;
    status = target()->GetFileSize(path, options.io_options, &size, debug);
    return status.ok() ? CheckTable(**file, size, path) : status;
  }
};

class GuardedEnv final : public rocksdb::EnvWrapper {
 public:
  explicit GuardedEnv(Env* env) : EnvWrapper(env) {
    file_system_ = std::make_shared<GuardedFiles>(env->GetFileSystem());
  }

  const char* Name() const override { return "GuardedEnv"; }
};

}  // namespace

void UseGuardedFormat(rocksdb::BlockBasedTableOptions& options) {
  options.format_version = kTableFormat;
  options.checksum = rocksdb::kCRC32c;
}

std::unique_ptr<rocksdb::Env> GuardTables(rocksdb::Env* env) { return std::make_unique<GuardedEnv>(env); }

}  // namespace knn
