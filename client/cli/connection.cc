#include "client/cli/connection.h"

#include <cstdlib>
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

std::string Setting(const std::string& flag, const char* variable) {
  const char* const value = std::getenv(variable);
  return flag.empty() && value != nullptr ? value : flag;
}

// Empty if no file is named.
std::string ContentOf(const std::string& path) {
  if (path.empty()) return "";
  std::string content(
      absl::StripAsciiWhitespace(absl::StripPrefix(InputFile(path).Head(kSecretBytes), "\xEF\xBB\xBF")));
  if (content.empty()) Fail(Quoted(path), " is empty");
  return content;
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
  const client::Tls tls{.ca = ContentOf(Setting(flags.tls_ca, "KNN_TLS_CA")),
                        .certificate = ContentOf(Setting(flags.tls_cert, "KNN_TLS_CERT")),
                        .key = ContentOf(Setting(flags.tls_key, "KNN_TLS_KEY"))};
  bool asked = false;
  if (const std::string text = Setting("", "KNN_TLS"); !text.empty() && !absl::SimpleAtob(text, &asked)) {
    Fail("KNN_TLS is ", Quoted(text), ", but must be true or false");
  }
  if (tls.certificate.empty() != tls.key.empty()) Fail("give both --tls-cert and --tls-key, or neither");
  return asked || flags.tls || !tls.ca.empty() || !tls.key.empty() ? std::optional(tls) : std::nullopt;
}

}  // namespace

void AddConnectionFlags(CLI::App* command, ConnectionFlags& flags) {
  for (CLI::Option* option :
       {Text(command, "--server", "HOST:PORT", flags.server,
             "The address of knnd (default: KNN_SERVER, or " + client::Options().address + ")"),
        Text(command, "--timeout", "SECONDS", flags.timeout,
             "How long to wait for each reply, or for a server that is down"),
        Text(command, "--api-key-file", "FILE", flags.api_key_file,
             "A file with just the API key (default: the key in KNN_API_KEY)"),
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
    options.timeout = options.retry_for = ParseTimeout(timeout);
  }
  options.api_key = Setting(ContentOf(Setting(flags.api_key_file, "KNN_API_KEY_FILE")), "KNN_API_KEY");
  options.tls = ParseTls(flags);
  return options;
}

}  // namespace knn::cli
