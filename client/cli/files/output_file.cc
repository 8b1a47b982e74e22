#include "client/cli/files/output_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <random>

#include "absl/strings/numbers.h"
#include "client/cli/files/input_file.h"
#include "client/cli/text/message.h"

namespace knn::cli {
namespace {

namespace fs = std::filesystem;

constexpr mode_t kOwnerOnly = S_IRUSR | S_IWUSR;
constexpr int kMostLinks = 40;  // As in Linux.
constexpr const char* kOpenFiles = "/proc/self/fd/";

fs::path DraftBeside(const fs::path& target) {
  std::random_device random;
  return target.parent_path() / Cat("knn-partial-", random(), random());
}

bool IsOpenFile(const fs::path& path) {
  std::error_code error;
  return fs::equivalent(path.parent_path(), kOpenFiles, error);
}

// Where links lead, though nothing may be there yet. /dev/stdout and the like end in kOpenFiles.
fs::path FollowLinks(fs::path path) {
  std::error_code error;
  for (int links = 0; links < kMostLinks && !IsOpenFile(path) && fs::is_symlink(path, error); ++links) {
    path = path.parent_path() / fs::read_symlink(path);
  }
  return path;
}

// Pipes, most devices and the folders of some file systems have nothing to sync.
bool Sync(int descriptor) { return fsync(descriptor) == 0 || errno == EINVAL; }

}  // namespace

OutputFile::OutputFile(const std::string& path, bool is_private) : name_(path == "-" ? "standard output" : path) {
  if (path.empty()) Fail("the name of the file is empty");
  std::error_code error;
  const fs::path end = FollowLinks(fs::absolute(path));
  if (path == "-") {
    descriptor_ = dup(STDOUT_FILENO);
  } else if (int number = 0; IsOpenFile(end) && absl::SimpleAtoi(end.filename().string(), &number)) {
    descriptor_ = dup(number);
  } else if (fs::exists(path, error) && !fs::is_regular_file(path, error)) {
    descriptor_ = open(path.c_str(), O_WRONLY | O_CLOEXEC);
  } else {
    // A link stays, and the file that it leads to is made or replaced.
    target_ = fs::weakly_canonical(end, error);
    if (error) Fail("cannot write ", name_, ": ", error.message());
    OpenDraft(is_private);
  }
  Check(descriptor_ >= 0);
}

OutputFile::~OutputFile() {
  close(descriptor_);
  if (!draft_.empty()) unlink(draft_.c_str());
}

// A file with no name goes with the process, however that ends. Not every file system has them.
void OutputFile::OpenDraft(bool is_private) {
  const mode_t mode = is_private ? kOwnerOnly : DEFFILEMODE;
  if (access(kOpenFiles, X_OK) == 0) {
    descriptor_ = open(target_.parent_path().c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, mode);
  }
  if (descriptor_ >= 0) return;
  draft_ = DraftBeside(target_);
  descriptor_ = open(draft_.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, mode);
}

bool OutputFile::is_terminal() const { return isatty(descriptor_) != 0; }

void OutputFile::ReplaceOnly(std::string_view start, const char* noun) const {
  if (!std::filesystem::exists(target_)) return;
  const std::string found = InputFile(target_).Head(start.size());
  if (!found.empty() && found != start) Fail(name_, " exists and is not ", noun, "; name another file, or delete it");
}

void OutputFile::Write(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(write(descriptor_, bytes.data(), bytes.size()));
    Check(count > 0);
    bytes.remove_prefix(count);
  }
}

void OutputFile::Commit() {
  Check(Sync(descriptor_));
  if (target_.empty()) return;
  if (draft_.empty()) {
    // Linking cannot replace a file, and renaming can.
    draft_ = DraftBeside(target_);
    Check(linkat(AT_FDCWD, Cat(kOpenFiles, descriptor_).c_str(), AT_FDCWD, draft_.c_str(), AT_SYMLINK_FOLLOW) == 0);
  }
  Check(std::rename(draft_.c_str(), target_.c_str()) == 0);
  draft_.clear();
  close(descriptor_);
  descriptor_ = open(target_.parent_path().c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor_ < 0 || !Sync(descriptor_)) {
    Fail(name_, " is written, but its folder could not be synced: ", std::strerror(errno));
  }
}

void OutputFile::Check(bool succeeded) const {
  if (!succeeded) Fail("cannot write ", name_, ": ", std::strerror(errno));
}

}  // namespace knn::cli
