#include "tests/harness/knnd.h"

#include <chrono>
#include <csignal>
#include <sstream>
#include <stdexcept>
#include <thread>
#include <utility>

namespace knn::testing {
namespace {

constexpr std::chrono::seconds kStartTimeout(60);

// The text under `key` in one line of the log, or nothing. The values read here have no escapes.
std::string Field(const std::string& line, const std::string& key) {
  const std::string opening = '"' + key + "\":\"";
  const size_t found = line.find(opening);
  if (found == std::string::npos) return "";
  const size_t start = found + opening.size();
  return line.substr(start, line.find('"', start) - start);
}

std::optional<std::string> ListeningLine(const std::string& log) {
  std::istringstream lines(log);
  for (std::string line; std::getline(lines, line) && !lines.eof();) {
    if (Field(line, "event") == "listening") return line;
  }
  return std::nullopt;
}

}  // namespace

std::string Knnd::Program() { return KNND_PATH; }

Knnd::Knnd(std::vector<std::string> extra_arguments) : extra_arguments_(std::move(extra_arguments)) { Start(); }

void Knnd::Kill() {
  process_->Signal(SIGKILL);
  process_->Wait();
}

int Knnd::Stop() {
  process_->Signal(SIGTERM);
  return process_->Wait();
}

void Knnd::Restart() {
  Kill();
  Start();
}

void Knnd::Start() {
  Command command{{Program(), "--data-dir", data_dir(), "--listen", address_, "--metrics-listen", "127.0.0.1:0"}};
  command.arguments.insert(command.arguments.end(), extra_arguments_.begin(), extra_arguments_.end());
  process_.emplace(command);

  const auto deadline = std::chrono::steady_clock::now() + kStartTimeout;
  while (process_->Running() && std::chrono::steady_clock::now() < deadline) {
    if (const std::optional<std::string> line = ListeningLine(log())) {
      address_ = Field(*line, "address");
      metrics_address_ = Field(*line, "metrics_address");
      return;
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  throw std::runtime_error("knnd did not start:\n" + log());
}

}  // namespace knn::testing
