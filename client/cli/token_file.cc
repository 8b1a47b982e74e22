#include "client/cli/token_file.h"

#include <filesystem>

#include "absl/strings/ascii.h"
#include "client/cli/files/input_file.h"
#include "client/cli/files/output_file.h"
#include "client/cli/text/message.h"

namespace knn::cli {
namespace {

constexpr size_t kTokenBytes = size_t{1} << 16;

// A file that holds anything else is refused, and so is never replaced.
void Load(const std::string& path, const client::Client& client) {
  if (!std::filesystem::exists(path)) return;
  if (!client.AddToken(std::string(absl::StripAsciiWhitespace(InputFile(path).Head(kTokenBytes)))).ok()) {
    Fail(Quoted(path), " does not hold a write token");
  }
}

}  // namespace

void WithTokenFile(const ConnectionFlags& flags, const client::Client& client, const std::function<void()>& command) {
  const std::string path = TokenPath(flags);
  if (path.empty()) return command();
  Load(path, client);
  const std::string before = client.Token();
  const auto save = [&] {
    if (client.Token() == before) return;
    // Another command may have written it meanwhile.
    Load(path, client);
    OutputFile file(path, /*is_private=*/false);
    file.Write(client.Token() + '\n');
    file.Commit();
  };
  try {
    command();
  } catch (const Failure&) {
    // It may have written something before it failed.
    save();
    throw;
  }
  save();
}

}  // namespace knn::cli
