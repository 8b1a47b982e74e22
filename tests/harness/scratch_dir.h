#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace knn::testing {

// A new, empty folder that is removed with everything in it at the end. Like the rest of the harness, it throws when
// it cannot do its job, which GoogleTest reports as a failure.
class ScratchDir {
 public:
  ScratchDir();
  ~ScratchDir();
  ScratchDir(const ScratchDir&) = delete;
  ScratchDir& operator=(const ScratchDir&) = delete;

  const std::filesystem::path& path() const { return path_; }

  // Creates or replaces a file in the folder, and returns its path.
  std::string Write(std::string_view name, std::string_view bytes) const;

 private:
  std::filesystem::path path_;
};

// All the bytes of a file.
std::string ReadFile(const std::filesystem::path& path);

}  // namespace knn::testing
