#include "client/cli/connection.h"

#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <optional>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "client/cli/files/input_file.h"
#include "client/cli/text/message.h"
#include "client/cli/text/numbers.h"

namespace knn::cli {
namespace {

constexpr size_t kSecretBytes = size_t{1} << 20;

// Empty if it is not set. A template whose value went missing must not switch TLS off.
std::string Variable(const char* name) {
  const char* const value = std::getenv(name);
  if (value == nullptr) return "";
  if (*value == '\0') Fail(name, " is empty; give it a value, or unset it");
  return value;
}

std::string Setting(const std::string& given, const char* variable) {
  const std::string value = Variable(variable);
  return given.empty() ? value : given;
}

// Of the file that a flag names, or else its variable. Empty if neither does.
std::string ContentOf(const char* flag, const std::string& given, const char* variable) {
  const std::string path = Setting(given, variable);
  if (path.empty()) return "";
  // What is not a path may be the secret itself, so it is not shown.
  if (path != "-" && access(path.c_str(), R_OK) != 0) {
    Fail(given.empty() ? variable : flag,
         " takes the path of a file, and cannot read the one given: ", std::strerror(errno));
  }
  std::string content(
      absl::StripAsciiWhitespace(absl::StripPrefix(InputFile(path).Head(kSecretBytes), "\xEF\xBB\xBF")));
  if (content.empty()) Fail(Quoted(path), " is empty");
  return content;
}

std::string ApiKey(const ConnectionFlags& flags) {
  std::string key = Variable("KNN_API_KEY");
  if (flags.api_key_file.empty() && !key.empty()) return key;
  return ContentOf("--api-key-file", flags.api_key_file, "KNN_API_KEY_FILE");
}

absl::Duration ParseTimeout(const std::string& text) {
  absl::Duration timeout;
  if (const std::optional<double> seconds = ParseNumber(text)) {
    timeout = absl::Seconds(*seconds);
  } else if (!absl::ParseDuration(text, &timeout)) {
    timeout = absl::ZeroDuration();
  }
  if (timeout <= absl::ZeroDuration()) Fail("--timeout is ", Quoted(text), ", but must be like 10, 500ms or 2m");
  return timeout;
}

std::optional<client::Tls> ParseTls(const ConnectionFlags& flags) {
  const client::Tls tls{.ca = ContentOf("--tls-ca", flags.tls_ca, "KNN_TLS_CA"),
                        .certificate = ContentOf("--tls-cert", flags.tls_cert, "KNN_TLS_CERT"),
                        .key = ContentOf("--tls-key", flags.tls_key, "KNN_TLS_KEY")};
  bool asked = false;
  if (const std::string text = Variable("KNN_TLS"); !text.empty() && !absl::SimpleAtob(text, &asked)) {
    Fail("KNN_TLS is ", Quoted(text), ", but must be true or false");
  }
  if (tls.certificate.empty() != tls.key.empty()) Fail("give both --tls-cert and --tls-key, or neither");
  return asked || flags.tls || !tls.ca.empty() || !tls.key.empty() ? std::optional(tls) : std::nullopt;
}

}  // namespace

void AddConnectionFlags(CLI::App* command, ConnectionFlags& flags) {
  for (CLI::Option* option :
       {Text(command, "--server", "HOST:PORT", flags.server,
             "The address of knnd, or several with commas (default: KNN_SERVER, or " + client::Options().address + ")"),
        Text(command, "--timeout", "SECONDS", flags.timeout,
             "How long to wait for each reply or learning command, or for a server that is down"),
        Text(command, "--api-key-file", "FILE", flags.api_key_file,
             "A file with just the API key (default: KNN_API_KEY, or else KNN_API_KEY_FILE)"),
        Text(command, "--token-file", "FILE", flags.token_file,
             "On a cluster, see the writes of commands that had this file (default: KNN_TOKEN_FILE)"),
        command->add_flag_callback(
            "--tls", [&flags] { flags.tls = true; }, "Use TLS, trusting the system's authorities"),
        Text(command, "--tls-ca", "FILE", flags.tls_ca, "Use TLS, trusting these certificates"),
        Text(command, "--tls-cert", "FILE", flags.tls_cert, "The client's certificate"),
        Text(command, "--tls-key", "FILE", flags.tls_key, "Its private key")}) {
    option->group("Server");
  }
}

client::Options ConnectionOptions(const ConnectionFlags& flags) {
  client::Options options;
  if (const std::string address = Setting(flags.server, "KNN_SERVER"); !address.empty()) options.address = address;
  if (const std::string timeout = Setting(flags.timeout, "KNN_TIMEOUT"); !timeout.empty()) {
    options.retry_for = options.timeout = ParseTimeout(timeout);
  }
  options.api_key = ApiKey(flags);
  options.tls = ParseTls(flags);
  return options;
}

std::string TokenPath(const ConnectionFlags& flags) {
  std::string path = Setting(flags.token_file, "KNN_TOKEN_FILE");
  if (path == "-") Fail("the token file is read and then written, so it cannot be -");
  return path;
}

std::string DescribeMisuse(const CLI::App& app, const CLI::ParseError& error) {
  for (const std::string& word : app.remaining(/*recurse=*/true)) {
    if (!word.starts_with('-') || word == "-" || word == "--") continue;
    const std::string flag = word.substr(0, word.find_first_of("= \n"));
    return Cat("there is no flag ", flag,
               flag == "--api-key" ? "; --api-key-file takes the path of a file, and KNN_API_KEY the key" : "");
  }
  return error.what();
}

}  // namespace knn::cli
