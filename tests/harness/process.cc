#include "tests/harness/process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <system_error>

namespace knn::testing {
namespace {

std::vector<std::string> Environment(const std::map<std::string, std::string>& overrides) {
  std::vector<std::string> entries;
  for (char** inherited = environ; *inherited != nullptr; ++inherited) {
    const std::string entry = *inherited;
    if (!overrides.contains(entry.substr(0, entry.find('=')))) entries.push_back(entry);
  }
  for (const auto& [name, value] : overrides) entries.emplace_back(name).append("=").append(value);
  return entries;
}

std::vector<char*> NullTerminated(std::vector<std::string>& words) {
  std::vector<char*> pointers(words.size() + 1, nullptr);
  for (size_t i = 0; i < words.size(); ++i) pointers[i] = words[i].data();
  return pointers;
}

}  // namespace

// The streams are files, so a program never blocks on a pipe that nobody reads.
Process::Process(const Command& command) {
  const std::string in = streams_.Write("in", command.input);
  const std::string out = streams_.Write("out", "");
  const std::string err = streams_.Write("err", "");
  std::vector<std::string> arguments = command.arguments;
  std::vector<std::string> environment = Environment(command.environment);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, in.c_str(), O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, out.c_str(), O_WRONLY, 0);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, err.c_str(), O_WRONLY, 0);
  const int error = posix_spawnp(&pid_, arguments.at(0).c_str(), &actions, nullptr, NullTerminated(arguments).data(),
                                 NullTerminated(environment).data());
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw std::system_error(error, std::generic_category(), "cannot start " + arguments[0]);
}

Process::~Process() {
  Signal(SIGKILL);
  Reap(0);
}

bool Process::Running() {
  Reap(WNOHANG);
  return !exit_code_;
}

void Process::Signal(int signal) {
  if (Running()) kill(pid_, signal);
}

int Process::Wait() {
  Reap(0);
  return exit_code_.value();
}

void Process::Reap(int options) {
  if (exit_code_) return;
  int status = 0;
  if (TEMP_FAILURE_RETRY(waitpid(pid_, &status, options)) != pid_) return;
  exit_code_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

Outcome RunProgram(const Command& command) {
  Process process(command);
  const int exit_code = process.Wait();
  return {exit_code, process.out(), process.err()};
}

}  // namespace knn::testing
