#include "client/cli/files/input_file.h"

#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <vector>

#include "client/cli/text/message.h"

namespace knn::cli {
namespace {

constexpr size_t kChunkBytes = size_t{64} << 10;

}  // namespace

InputFile::InputFile(const std::string& path) : name_(path == "-" ? "standard input" : path) {
  if (path == "-") {
    Spool(stdin);
    return;
  }
  file_.reset(std::fopen(path.c_str(), "rb"));
  struct stat status{};
  if (file_ == nullptr || fstat(fileno(file_.get()), &status) != 0) {
    Fail("cannot open ", name_, ": ", std::strerror(errno));
  }
  if (S_ISREG(status.st_mode)) {
    size_ = status.st_size;
  } else {
    const auto pipe = std::move(file_);
    Spool(pipe.get());
  }
}

void InputFile::Spool(std::FILE* stream) {
  const char* folder = std::getenv("TMPDIR");
  std::string path = Cat(folder == nullptr || *folder == '\0' ? "/tmp" : folder, "/knn-XXXXXX");
  const auto fail = [&] { Fail("cannot copy ", name_, " to ", path, ": ", std::strerror(errno)); };
  const int descriptor = mkstemp(path.data());
  if (descriptor < 0) fail();
  unlink(path.c_str());
  file_.reset(fdopen(descriptor, "w+b"));
  if (file_ == nullptr) fail();

  std::vector<char> chunk(kChunkBytes);
  while (const size_t bytes = std::fread(chunk.data(), 1, chunk.size(), stream)) {
    if (std::fwrite(chunk.data(), 1, bytes, file_.get()) != bytes) fail();
    size_ += bytes;
  }
  if (std::ferror(stream) != 0) Fail("cannot read ", name_, ": ", std::strerror(errno));
  if (std::fflush(file_.get()) != 0) fail();
}

void InputFile::Read(uint64_t offset, std::span<char> bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(pread(fileno(file_.get()), bytes.data(), bytes.size(), offset));
    if (count <= 0) Fail("cannot read ", name_, ": ", count == 0 ? "it ends too soon" : std::strerror(errno));
    bytes = bytes.subspan(count);
    offset += count;
  }
}

std::string InputFile::Head(size_t count) const {
  std::string head(std::min<uint64_t>(count, size_), '\0');
  Read(0, head);
  return head;
}

uint32_t InputFile::Checksum() const {
  std::vector<char> chunk;
  uLong sum = 0;
  for (uint64_t offset = 0; offset < size_; offset += chunk.size()) {
    chunk.resize(std::min<uint64_t>(kChunkBytes, size_ - offset));
    Read(offset, chunk);
    sum = crc32_z(sum, reinterpret_cast<const Bytef*>(chunk.data()), chunk.size());
  }
  return sum;
}

}  // namespace knn::cli
