#include "server/cluster/token.h"

#include <algorithm>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "core/data/status.h"

namespace knn::cluster {

absl::StatusOr<Token> Token::Parse(std::string_view text) {
  Token token;
  for (const absl::string_view part :
       absl::StrSplit(absl::string_view(text.data(), text.size()), ',', absl::SkipEmpty())) {
    const std::pair<std::string, std::string> sides = absl::StrSplit(part, absl::MaxSplits('=', 1));
    uint64_t position = 0;
    if (!absl::SimpleAtoi(sides.second, &position)) {
      return Invalid("the header knn-token has {}, which no reply gave", Quote(std::string(part)));
    }
    token.Raise(sides.first, position);
  }
  return token;
}

std::string Token::KeyOfCatalog(std::string_view cluster_id) { return std::string(cluster_id.substr(0, 8)); }

std::string Token::KeyOfShard(std::string_view uid, uint32_t shard) {
  return fmt::format("{}.{}", uid.substr(0, 8), shard);
}

uint64_t Token::operator[](const std::string& key) const {
  const auto found = positions_.find(key);
  return found == positions_.end() ? 0 : found->second;
}

bool Token::NamesShardOf(std::string_view uid) const {
  const std::string prefix = fmt::format("{}.", uid.substr(0, 8));
  const auto found = positions_.lower_bound(prefix);
  return found != positions_.end() && found->first.starts_with(prefix);
}

void Token::Raise(const std::string& key, uint64_t position) {
  uint64_t& held = positions_[key];
  held = std::max(held, position);
}

std::string Token::ToString() const { return absl::StrJoin(positions_, ",", absl::PairFormatter("=")); }

}  // namespace knn::cluster
