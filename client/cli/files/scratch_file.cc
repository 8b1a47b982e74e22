#include "client/cli/files/scratch_file.h"

#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "client/cli/text/message.h"

namespace knn::cli {

void ReadAt(std::FILE* file, const std::string& name, uint64_t offset, std::span<char> bytes) {
  while (!bytes.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(pread(fileno(file), bytes.data(), bytes.size(), offset));
    if (count <= 0) Fail("cannot read ", name, ": ", count == 0 ? "it ends too soon" : std::strerror(errno));
    bytes = bytes.subspan(count);
    offset += count;
  }
}

ScratchFile::ScratchFile(std::string content) : content_(std::move(content)) {
  const char* folder = std::getenv("TMPDIR");
  folder_ = folder == nullptr || *folder == '\0' ? "/tmp" : folder;
  std::string path = folder_ + "/knn-XXXXXX";
  const int descriptor = mkstemp(path.data());
  if (descriptor < 0) FailToWrite();
  unlink(path.c_str());
  file_.reset(fdopen(descriptor, "w+b"));
  if (file_ == nullptr) FailToWrite();
}

void ScratchFile::Append(std::span<const char> bytes) {
  if (std::fwrite(bytes.data(), 1, bytes.size(), file_.get()) != bytes.size() || std::fflush(file_.get()) != 0) {
    FailToWrite();
  }
  size_ += bytes.size();
}

void ScratchFile::FailToWrite() const {
  Fail("cannot copy ", content_, " to ", folder_, ": ", std::strerror(errno), "; TMPDIR can name another folder");
}

}  // namespace knn::cli
