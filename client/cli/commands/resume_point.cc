#include "client/cli/commands/resume_point.h"

#include "client/cli/files/csv_splitter.h"
#include "client/cli/text/message.h"

namespace knn::cli {

std::string ResumePoint::RequestId() const { return Cat(run, "@", row); }

ResumePoint ParseResumePoint(const std::string& token, uint32_t checksum) {
  const std::vector<std::string> parts = SplitList("--resume", token);
  const int64_t row = parts.size() == 3 ? ParseInteger(parts[0]).value_or(-1) : -1;
  if (row < 0) Fail("--resume is ", Quoted(token), ", but must be what a failed import printed");
  if (parts[1] != Cat(checksum)) Fail("cannot resume: the file has changed since the import failed");
  return {parts[2], static_cast<size_t>(row)};
}

std::string ResumeCommand(const std::vector<std::string>& command_line, const ResumePoint& point, uint32_t checksum) {
  std::string command = ShellWord(command_line[0]);
  bool added = false;
  for (size_t i = 1; i < command_line.size(); ++i) {
    const std::string& word = command_line[i];
    if (word == "--resume") ++i;
    if (word == "--resume" || word.starts_with("--resume=")) continue;
    command += " " + ShellWord(word);
    // At the end, it could follow a "--".
    if (added || word != "import") continue;
    command += " --resume " + ShellWord(Cat(point.row, ",", checksum, ",", point.run));
    added = true;
  }
  return command;
}

}  // namespace knn::cli
