#pragma once

#include <cstdint>
#include <cstdio>
#include <memory>
#include <span>
#include <string>

namespace knn::cli {

struct FileCloser {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using OpenFile = std::unique_ptr<std::FILE, FileCloser>;

// Fills all of `bytes` from a place in the file, or fails with its name.
void ReadAt(std::FILE* file, const std::string& name, uint64_t offset, std::span<char> bytes);

// A file in TMPDIR that has no name, and so goes when it is closed.
class ScratchFile {
 public:
  // `content` is what messages call the bytes.
  explicit ScratchFile(std::string content);

  uint64_t size() const { return size_; }
  void Append(std::span<const char> bytes);
  void Read(uint64_t offset, std::span<char> bytes) const { ReadAt(file_.get(), content_, offset, bytes); }
  OpenFile Release() && { return std::move(file_); }

 private:
  [[noreturn]] void FailToWrite() const;

  std::string content_;
  std::string folder_;
  OpenFile file_;
  uint64_t size_ = 0;
};

}  // namespace knn::cli
