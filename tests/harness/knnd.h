#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "tests/harness/process.h"
#include "tests/harness/scratch_dir.h"

namespace knn::testing {

// The real server, on free loopback ports and over a scratch folder. It is killed at the end.
class Knnd {
 public:
  // The path of the program, for tests that start it in some other way.
  static std::string Program();

  // Returns once the server is listening. Throws, with its log, if it does not get that far.
  explicit Knnd(std::vector<std::string> extra_arguments = {});

  const std::string& address() const { return address_; }
  const std::string& metrics_address() const { return metrics_address_; }
  std::filesystem::path data_dir() const { return scratch_.path() / "data"; }
  pid_t pid() const { return process_->pid(); }
  // Its standard error since it last started.
  std::string log() const { return process_->err(); }

  // Sends SIGKILL and waits for the end.
  void Kill();
  // Sends SIGTERM and returns the exit code.
  int Stop();
  // Kills the server if it still runs, and starts it on the same data. It keeps address(), so that clients can
  // reconnect; metrics_address() changes.
  void Restart();

 private:
  void Start();

  ScratchDir scratch_;
  std::vector<std::string> extra_arguments_;
  std::string address_ = "127.0.0.1:0";
  std::string metrics_address_;
  std::optional<Process> process_;
};

}  // namespace knn::testing
