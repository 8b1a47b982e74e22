#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace knn::cluster {

// Positions in logs that a call must see: "KEY=POSITION", with commas between them.
class Token {
 public:
  static absl::StatusOr<Token> Parse(std::string_view text);

  // A token may come from another cluster, or outlive a collection. Random keys make those parts harmless.
  static std::string KeyOfCatalog(std::string_view cluster_id);
  static std::string KeyOfShard(std::string_view uid, uint32_t shard);

  bool empty() const { return positions_.empty(); }
  // 0 for a key that it lacks.
  uint64_t operator[](const std::string& key) const;
  bool NamesShardOf(std::string_view uid) const;
  void Raise(const std::string& key, uint64_t position);
  std::string ToString() const;

 private:
  std::map<std::string, uint64_t> positions_;
};

}  // namespace knn::cluster
