#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace knn::cli {

// A file that appears whole or not at all. Only its owner can read a private one. Until Commit, whatever has its path
// is left alone. Standard output ("-"), an open descriptor (/dev/fd/3), a pipe and a device are written as they are.
class OutputFile {
 public:
  OutputFile(const std::string& path, bool is_private);
  ~OutputFile();
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;

  // For messages.
  const std::string& name() const { return name_; }
  bool is_terminal() const;
  // Fails if Commit would take the place of a file that is neither empty nor `noun`, as known by its start. Other
  // commands read the file in this place, so a slip must not cost the user their data.
  void ReplaceOnly(std::string_view start, const char* noun) const;

  void Write(std::string_view bytes) const;
  // Returns once the bytes and the name are on disk.
  void Commit();

 private:
  void OpenDraft(bool is_private);
  // Fails with errno's reason.
  void Check(bool succeeded) const;

  std::string name_;
  int descriptor_ = -1;
  std::filesystem::path target_;  // Empty if the bytes go straight to their place.
  std::filesystem::path draft_;   // The name that they have meanwhile, if any.
};

}  // namespace knn::cli
