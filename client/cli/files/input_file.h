#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "client/cli/files/scratch_file.h"

namespace knn::cli {

// A file that can be read many times and at any place. Standard input ("-") and pipes are first copied to a scratch
// file, and gzip is unpacked into one.
class InputFile {
 public:
  explicit InputFile(const std::string& path);
  // A file with these bytes.
  InputFile(std::string name, std::string_view bytes);

  // For messages.
  const std::string& name() const { return name_; }
  uint64_t size() const { return size_; }

  // Fills all of `bytes`, or fails.
  void Read(uint64_t offset, std::span<char> bytes) const { ReadAt(file_.get(), name_, offset, bytes); }
  // Up to `count` bytes from the start.
  std::string Head(size_t count) const;
  // The CRC-32 of all the bytes.
  uint32_t Checksum() const;

 private:
  void Open(const std::string& path);
  void Spool(std::FILE* stream);
  void UnpackIfGzip();
  void Become(ScratchFile copy);
  template <typename Visitor>
  void ForEachChunk(const Visitor& visit) const;

  std::string name_;
  OpenFile file_;
  uint64_t size_ = 0;
};

}  // namespace knn::cli
