#pragma once

#include <cstdint>
#include <cstdio>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace knn::cli {

// A file that can be read many times and at any place. Standard input ("-") and pipes are first copied to a temporary
// file that has no name.
class InputFile {
 public:
  explicit InputFile(const std::string& path);

  // For messages.
  const std::string& name() const { return name_; }
  uint64_t size() const { return size_; }

  // Fills all of `bytes`, or fails.
  void Read(uint64_t offset, std::span<char> bytes) const;
  // Up to `count` bytes from the start.
  std::string Head(size_t count) const;
  // The CRC-32 of all the bytes.
  uint32_t Checksum() const;

 private:
  struct Closer {
    void operator()(std::FILE* file) const { std::fclose(file); }
  };

  void Spool(std::FILE* stream);

  std::string name_;
  std::unique_ptr<std::FILE, Closer> file_;
  uint64_t size_ = 0;
};

}  // namespace knn::cli
