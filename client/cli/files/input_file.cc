#include "client/cli/files/input_file.h"

#include <sys/stat.h>
#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <new>
#include <vector>

#include "client/cli/text/message.h"

namespace knn::cli {
namespace {

constexpr size_t kChunkBytes = size_t{64} << 10;
constexpr std::string_view kGzipStart = "\x1f\x8b\x08";
constexpr int kGzipWindow = 16 + MAX_WBITS;

Bytef* Bytes(std::vector<char>& chunk) { return reinterpret_cast<Bytef*>(chunk.data()); }

}  // namespace

InputFile::InputFile(const std::string& path) : name_(path == "-" ? "standard input" : path) {
  path == "-" ? Spool(stdin) : Open(path);
  UnpackIfGzip();
}

InputFile::InputFile(std::string name, std::string_view bytes) : name_(std::move(name)) {
  ScratchFile copy(name_);
  if (!bytes.empty()) copy.Append(bytes);
  Become(std::move(copy));
  UnpackIfGzip();
}

void InputFile::Open(const std::string& path) {
  file_.reset(std::fopen(path.c_str(), "rb"));
  struct stat status{};
  if (file_ == nullptr || fstat(fileno(file_.get()), &status) != 0) {
    Fail("cannot open ", name_, ": ", std::strerror(errno));
  }
  size_ = status.st_size;
  if (!S_ISREG(status.st_mode)) Spool(file_.get());
}

void InputFile::Spool(std::FILE* stream) {
  ScratchFile copy(name_);
  std::vector<char> chunk(kChunkBytes);
  while (const size_t bytes = std::fread(chunk.data(), 1, chunk.size(), stream)) copy.Append({chunk.data(), bytes});
  if (std::ferror(stream) != 0) Fail("cannot read ", name_, ": ", std::strerror(errno));
  Become(std::move(copy));
}

void InputFile::Become(ScratchFile copy) {
  size_ = copy.size();
  file_ = std::move(copy).Release();
}

template <typename Visitor>
void InputFile::ForEachChunk(const Visitor& visit) const {
  std::vector<char> chunk;
  for (uint64_t offset = 0; offset < size_; offset += chunk.size()) {
    chunk.resize(std::min<uint64_t>(kChunkBytes, size_ - offset));
    Read(offset, chunk);
    visit(chunk);
  }
}

// gzread would pass over whatever follows the last member in silence.
void InputFile::UnpackIfGzip() {
  if (Head(kGzipStart.size()) != kGzipStart) return;
  z_stream stream{};
  if (inflateInit2(&stream, kGzipWindow) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, int (*)(z_stream*)> ending(&stream, inflateEnd);
  ScratchFile copy(name_);
  std::vector<char> plain(kChunkBytes);
  int state = Z_OK;
  ForEachChunk([&](std::vector<char>& chunk) {
    stream.next_in = Bytes(chunk);
    stream.avail_in = chunk.size();
    // A member's checksum follows its data, so a whole file never runs out of input with output still held back.
    while (stream.avail_in > 0) {
      if (state == Z_STREAM_END) inflateReset(&stream);
      stream.next_out = Bytes(plain);
      stream.avail_out = plain.size();
      state = inflate(&stream, Z_NO_FLUSH);
      if (state != Z_OK && state != Z_STREAM_END) {
        Fail(name_, " is damaged gzip: ", stream.msg == nullptr ? zError(state) : stream.msg);
      }
      copy.Append({plain.data(), plain.size() - stream.avail_out});
    }
  });
  if (state != Z_STREAM_END) Fail(name_, " is gzip that was cut short");
  Become(std::move(copy));
}

std::string InputFile::Head(size_t count) const {
  std::string head(std::min<uint64_t>(count, size_), '\0');
  Read(0, head);
  return head;
}

uint32_t InputFile::Checksum() const {
  uLong sum = 0;
  ForEachChunk([&](std::vector<char>& chunk) { sum = crc32_z(sum, Bytes(chunk), chunk.size()); });
  return sum;
}

}  // namespace knn::cli
