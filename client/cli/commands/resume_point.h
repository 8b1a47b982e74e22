#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace knn::cli {

// How far an import has got. A batch's request id comes from the run and the batch's first row, so an import that
// resumes sends the batch that was in doubt under the same id, and the server applies it once.
struct ResumePoint {
  std::string run;
  // The rows before this one are acknowledged.
  size_t row = 0;

  std::string RequestId() const;
};

// Reads the value of --resume. Fails if it was printed for a file with another checksum.
ResumePoint ParseResumePoint(const std::string& token, uint32_t checksum);

// The command line with its --resume added or replaced, for a shell.
std::string ResumeCommand(const std::vector<std::string>& command_line, const ResumePoint& point, uint32_t checksum);

}  // namespace knn::cli
