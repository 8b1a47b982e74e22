#include <sys/stat.h>

#include <CLI/CLI.hpp>
#include <csignal>
#include <cstdlib>
#include <map>
#include <stdexcept>
#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "core/data/allocator.h"
#include "core/parallel/parallel_for.h"
#include "server/log.h"
#include "server/machine.h"
#include "server/repair_command.h"
#include "server/server.h"

namespace knn {
namespace {

// Gives each setting its variable, as KNND_DATA_DIR for --data-dir.
void AddVariables(CLI::App& app) {
  for (CLI::Option* option : app.get_options()) {
    if (option == app.get_help_ptr() || option == app.get_version_ptr()) continue;
    const std::string name =
        "KNND_" + absl::AsciiStrToUpper(absl::StrReplaceAll(option->get_single_name(), {{"-", "_"}}));
    // A template whose value went missing must not switch the keys off.
    if (const char* value = std::getenv(name.c_str()); value != nullptr && *value == '\0') {
      throw std::invalid_argument(name + " is empty; give it a value, or unset it");
    }
    option->envname(name);
  }
}

// Ignoring one of these would start the server without its protection. Other unknown variables must pass, as container
// platforms set some, such as KNND_PORT.
void RefuseMisnamedVariables() {
  const std::map<std::string, std::string> meant = {{"KNND_API_KEY", "KNND_API_KEYS"},
                                                    {"KNND_API_KEY_FILE", "KNND_API_KEYS"},
                                                    {"KNND_API_KEYS_FILE", "KNND_API_KEYS"},
                                                    {"KNND_TLS", "KNND_TLS_CERT"},
                                                    {"KNND_TLS_CA", "KNND_TLS_CLIENT_CA"},
                                                    {"KNND_TLS_CERT_FILE", "KNND_TLS_CERT"},
                                                    {"KNND_TLS_CLIENT_CA_FILE", "KNND_TLS_CLIENT_CA"},
                                                    {"KNND_TLS_KEY_FILE", "KNND_TLS_KEY"}};
  for (const auto& [wrong, right] : meant) {
    if (std::getenv(wrong.c_str()) == nullptr) continue;
    throw std::invalid_argument(
        absl::StrCat(wrong, " is not a setting; use ", right, ", which takes the path of a file"));
  }
}

// CLI11 would repeat every word that it did not expect, and one may be a secret.
std::string DescribeMisuse(const CLI::App* app, const CLI::Error& error) {
  const std::vector<std::string> words = app->remaining();
  std::string text = words.empty() ? error.what() : "an argument belongs to no flag";
  if (!words.empty() && words[0].starts_with('-')) {
    const std::string flag = words[0].substr(0, words[0].find_first_of("= \n"));
    text = "there is no flag " + flag + (flag == "--api-key" ? "; --api-keys takes the path of a file" : "");
  }
  return "knnd: " + text + "; see knnd --help\n";
}

void AddClusterFlags(CLI::App& app, cluster::Options& options) {
  CLI::Option* const urls =
      app.add_option("--cluster", options.urls, "Join the cluster on these NATS servers")
          ->type_name("URL,...")
          ->check([](const std::string& given) { return given.empty() ? "there is no URL" : ""; });
  const auto add = [&](const char* flag, auto& value, const char* type, const char* help) {
    return app.add_option(flag, value, help)->type_name(type)->needs(urls);
  };
  add("--cluster-key", options.key_file, "FILE", "The key that the nodes show to NATS and to each other");
  add("--cluster-tls-ca", options.tls_ca, "FILE", "Use TLS to NATS and between nodes, trusting these authorities");
  add("--cluster-tls-cert", options.tls_cert, "FILE", "This node's certificate chain for that");
  add("--cluster-tls-key", options.tls_key, "FILE", "Its private key");
  add("--node", options.node, "NAME", "This node's name; by default that of its first start, or the host's");
  add("--peer-listen", options.peer_listen, "HOST:PORT", "The address that serves the other nodes");
  add("--peer-address", options.peer_address, "HOST:PORT", "Where they reach it, if that differs");
  add("--log-copies", options.log_copies, "N", "The NATS servers that keep each new log")->check(CLI::Range(1, 5));
  add("--log-bytes", options.log_bytes, "SIZE", "A shard's log is trimmed once it is larger")
      ->transform(CLI::AsSizeValue(/*kb_is_1000=*/false).description(""));
}

int Run(int argc, char** argv) {
  ServerOptions options;
  size_t threads = UsableCores();
  std::string log_level = "info";
  const std::map<std::string, LogLevel> log_levels = {{"debug", LogLevel::kDebug},
                                                      {"info", LogLevel::kInfo},
                                                      {"warning", LogLevel::kWarning},
                                                      {"error", LogLevel::kError}};

  CLI::App app("knnd: a gRPC server for k-nearest-neighbour search, classification and regression.");
  app.option_defaults()->always_capture_default();
  app.set_version_flag("--version", "knnd " KNN_VERSION);
  app.add_option("--data-dir", options.data_dir, "The folder that holds the collections")->type_name("DIR");
  app.add_option("--listen", options.listen, "The gRPC address; port 0 takes any free one")->type_name("HOST:PORT");
  app.add_option("--metrics-listen", options.metrics_listen, "The address of Prometheus's /metrics")
      ->type_name("HOST:PORT");
  app.add_option("--threads", threads, "The most threads that a batch or a build uses")->check(CLI::Range(1, 4096));
  app.add_option("--memory-limit", options.memory_limit,
                 "The most memory to use, as in 512M or 8G; writes that would need more are refused")
      ->transform(CLI::AsSizeValue(/*kb_is_1000=*/false).description(""))
      ->check(CLI::Validator(
          [](const std::string& bytes) {
            return std::stod(bytes) < (128 << 20) || std::stod(bytes) > 0x1p60
                       ? "expected at least 128M, as in 512M or 8G"
                       : "";
          },
          ""))
      ->type_name("SIZE");
  app.add_option("--log-level", log_level, "debug also logs every call")->check(CLI::IsMember(log_levels));
  app.add_flag("--allow-anonymous", options.allow_anonymous,
               "Allow a --listen address other than loopback with no keys and no client certificates");
  const auto add_file = [&](const char* flag, std::string& path, const char* help) {
    app.add_option(flag, path, help)->type_name("FILE")->check([](const std::string& given) {
      return given.empty() ? "the path is empty" : "";
    });
  };
  add_file("--api-keys", options.security.api_keys,
           "Lines of 'read-only KEY' or 'read-write KEY'; every call then needs one");
  add_file("--tls-cert", options.security.tls_cert, "Serve TLS with this certificate chain");
  add_file("--tls-key", options.security.tls_key, "Its private key");
  add_file("--tls-client-ca", options.security.tls_client_ca,
           "Admit only clients with a certificate from these authorities");
  AddClusterFlags(app, options.cluster);
  AddVariables(app);
  // It has no variable, which would keep the server from ever starting.
  bool repair = false;
  app.add_flag("--repair", repair, "Repair the damaged collections in --data-dir, say what was lost, and exit");
  RefuseMisnamedVariables();
  app.failure_message(DescribeMisuse);
  CLI11_PARSE(app, argc, argv);

  // Blocked before any thread starts, so that only sigwait below sees them.
  sigset_t stop_signals;
  sigemptyset(&stop_signals);
  sigaddset(&stop_signals, SIGTERM);
  sigaddset(&stop_signals, SIGINT);
  pthread_sigmask(SIG_BLOCK, &stop_signals, nullptr);
  std::signal(SIGPIPE, SIG_IGN);

  umask(S_IRWXG | S_IRWXO);  // The data folder may be one that others can enter.
  TuneAllocator();
  FitArenasTo(options.memory_limit);
  SetLogLevel(log_levels.at(log_level));
  SetThreadCount(threads);
  RaiseOpenFileLimit();
  if (repair) {
    pthread_sigmask(SIG_UNBLOCK, &stop_signals, nullptr);  // A repair can be stopped at any moment.
    return RunRepair(options.data_dir);
  }
  const auto is_stopping = [] {
    sigset_t pending;
    sigpending(&pending);
    return sigismember(&pending, SIGTERM) == 1 || sigismember(&pending, SIGINT) == 1;
  };
  const absl::Status status = Serve(options, is_stopping, [&] {
    int signal = 0;
    sigwait(&stop_signals, &signal);
  });
  if (!status.ok()) {
    Log(LogLevel::kError, "failed_to_start", {{"error", std::string(status.message())}});
    return 1;
  }
  Log(LogLevel::kInfo, "stopped");
  return 0;
}

}  // namespace
}  // namespace knn

int main(int argc, char** argv) {
  try {
    return knn::Run(argc, argv);
  } catch (const std::exception& error) {
    knn::Log(knn::LogLevel::kError, "failed", {{"error", std::string_view(error.what())}});
    return 1;
  }
}
