#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace knn {

// Who may call what. No message of this class holds a key. Immutable.
class ApiKeys {
 public:
  // With no keys, every call is allowed.
  ApiKeys() = default;

  // Reads lines of "read-only KEY" or "read-write KEY", of which there must be one. Blank lines and those that start
  // with # are passed over.
  static absl::StatusOr<ApiKeys> Parse(std::string_view text);

  bool empty() const { return keys_.empty(); }

  // `authorization` is the call's header of that name. A method that is not known to only read needs a read-write key.
  // The time taken says nothing of how near a wrong key is to a right one.
  absl::Status Check(std::string_view method, std::string_view authorization) const;

 private:
  using Digest = std::array<uint8_t, 32>;
  struct Key {
    Digest digest;
    bool may_write;
  };

  static Digest DigestOf(std::string_view key);

  std::vector<Key> keys_;
};

}  // namespace knn
