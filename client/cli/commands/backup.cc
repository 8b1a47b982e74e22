// backup and restore.
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <memory>

#include "client/cli/commands/calls.h"
#include "client/cli/commands/commands.h"
#include "client/cli/files/input_file.h"
#include "client/cli/files/output_file.h"
#include "client/cpp/client.h"

namespace knn::cli {
namespace {

// How a backup starts, in every version of the format.
constexpr std::string_view kBackupStart = "\x89KNNBAK\n";

}  // namespace

void Backup(const Target& target, const std::string& path) {
  OutputFile file(path, /*is_private=*/true);
  if (file.is_terminal()) Fail("a backup is not text; name a file, or redirect standard output");
  file.ReplaceOnly(kBackupStart, "a backup");
  const v1::BackupSummary summary = Must(target.client.BackupCollection(
      target.name, [&](std::string_view bytes) { return Caught([&] { file.Write(bytes); }); }));
  file.Commit();
  Note(Cat("backed up ", target.name, " to ", file.name(), ": ", Count(summary.point_count(), "point"), ", ",
           Count(summary.byte_count(), "byte")));
}

// An InputFile would first copy a pipe to disk, and a backup is read only once.
void Restore(const Target& target, const std::string& path) {
  const std::string name = path == "-" ? "standard input" : path;
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(path == "-" ? stdin : std::fopen(path.c_str(), "rb"),
                                                             std::fclose);
  if (file == nullptr) Fail("cannot open ", name, ": ", std::strerror(errno));
  if (isatty(fileno(file.get())) != 0) Fail("a backup cannot be typed; name a file, or redirect standard input");
  const v1::Collection restored =
      Must(target.client.RestoreCollection(target.name, [&](std::span<char> buffer) -> absl::StatusOr<size_t> {
        const ssize_t count = TEMP_FAILURE_RETRY(read(fileno(file.get()), buffer.data(), buffer.size()));
        if (count < 0) return absl::AbortedError(Cat("cannot read ", name, ": ", std::strerror(errno)));
        return count;
      }));
  Note(Cat("restored ", target.name, " from ", name, ": ", Count(restored.point_count(), "point")));
}

}  // namespace knn::cli
