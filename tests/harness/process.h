#pragma once

#include <sys/types.h>

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tests/harness/scratch_dir.h"

namespace knn::testing {

// A program to run. No shell sees any of it.
struct Command {
  // The program, as a path or a name on PATH, then its arguments.
  std::vector<std::string> arguments;
  // Set on top of the test's own environment.
  std::map<std::string, std::string> environment = {};
  // All of its standard input.
  std::string input = {};
};

// A running program whose output is collected. It is killed at the end if it still runs.
class Process {
 public:
  explicit Process(const Command& command);
  ~Process();
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;

  pid_t pid() const { return pid_; }
  // What it has written so far.
  std::string out() const { return ReadFile(streams_.path() / "out"); }
  std::string err() const { return ReadFile(streams_.path() / "err"); }

  bool Running();
  // Does nothing once the program has ended.
  void Signal(int signal);
  // Returns the exit code, or 128 plus the number of the signal that ended it.
  int Wait();

 private:
  void Reap(int options);

  ScratchDir streams_;
  pid_t pid_ = 0;
  std::optional<int> exit_code_;
};

struct Outcome {
  // As from Process::Wait.
  int exit_code = 0;
  std::string out;
  std::string err;
};

// Runs a program to its end.
Outcome RunProgram(const Command& command);

}  // namespace knn::testing
