#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"

namespace knn::client {

// Tells any node of a cluster which writes a read must wait for: the greatest number seen for each key. Thread-safe.
class WriteToken {
 public:
  // `text` is KEY=NUMBER,KEY=NUMBER... or empty. If it is malformed, nothing of it is kept.
  absl::Status Add(std::string_view text);

  std::string text() const;
  // Rises whenever the text changes, and is 0 while that is empty. Takes no lock.
  uint64_t version() const { return version_; }

 private:
  mutable std::mutex mutex_;  // Guards `entries_` and `text_`.
  // The most recently raised key is last.
  std::vector<std::pair<std::string, uint64_t>> entries_;
  std::string text_;
  std::atomic<uint64_t> version_ = 0;
};

}  // namespace knn::client
