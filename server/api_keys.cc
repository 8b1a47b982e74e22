#include "server/api_keys.h"

#include <openssl/crypto.h>
#include <openssl/sha.h>

#include <algorithm>
#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "core/data/status.h"
#include "knn/v1/limits.h"

namespace knn {
namespace {

constexpr size_t kShortestKey = 16;
constexpr std::string_view kScheme = "Bearer ";
constexpr auto kReaders =
    std::to_array<std::string_view>({"GetCollection", "ListCollections", "WaitCollection", "GetPoints", "ListPoints",
                                     "Search", "Classify", "Regress", "SearchStream", "ClassifyStream", "RegressStream",
                                     "BackupCollection", "Evaluate", "Tune", "Diagnose", "MapBoundary", "GetCluster"});

}  // namespace

ApiKeys::Digest ApiKeys::DigestOf(std::string_view key) {
  Digest digest;
  SHA256(reinterpret_cast<const unsigned char*>(key.data()), key.size(), digest.data());
  return digest;
}

absl::StatusOr<ApiKeys> ApiKeys::Parse(std::string_view text) {
  ApiKeys keys;
  size_t number = 0;
  for (const absl::string_view line :
       absl::StrSplit(absl::StripPrefix({text.data(), text.size()}, "\xEF\xBB\xBF"), '\n')) {
    ++number;
    const std::vector<std::string> words = absl::StrSplit(line, absl::ByAnyChar(" \t\r"), absl::SkipEmpty());
    if (words.empty() || words[0].starts_with('#')) continue;
    if (words.size() != 2 || (words[0] != "read-only" && words[0] != "read-write")) {
      return Invalid("line {}: expected read-only or read-write, and then one key", number);
    }
    const std::string& key = words[1];
    if (key.size() < kShortestKey || key.size() > limits::kTextBytes ||
        !std::ranges::all_of(key, absl::ascii_isgraph)) {
      return Invalid("line {}: expected a key of {} to {} visible ASCII characters", number, kShortestKey,
                     limits::kTextBytes);
    }
    if (std::ranges::count(keys.keys_, DigestOf(key), &Key::digest) > 0)
      return Invalid("line {}: this key is given twice", number);
    keys.keys_.push_back({.digest = DigestOf(key), .may_write = words[0] == "read-write"});
  }
  if (keys.empty()) return Invalid("there is no key in it");
  return keys;
}

absl::Status ApiKeys::Check(std::string_view method, std::string_view authorization) const {
  if (empty()) return absl::OkStatus();
  if (!absl::StartsWithIgnoreCase({authorization.data(), authorization.size()}, {kScheme.data(), kScheme.size()})) {
    return absl::UnauthenticatedError("this server needs an API key, in the header \"authorization: Bearer KEY\"");
  }
  const Digest given = DigestOf(authorization.substr(kScheme.size()));
  bool is_known = false;
  bool may_write = false;
  for (const Key& key : keys_) {
    const bool matches = CRYPTO_memcmp(key.digest.data(), given.data(), given.size()) == 0;
    is_known |= matches;
    may_write |= matches && key.may_write;
  }
  if (!is_known) return absl::UnauthenticatedError("the API key is not one of this server's");
  if (may_write || std::ranges::count(kReaders, method) > 0) return absl::OkStatus();
  return Error(absl::StatusCode::kPermissionDenied, "the API key is read-only, and {} writes", method);
}

}  // namespace knn
