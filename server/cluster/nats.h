// The only part of the server that sees NATS.
#pragma once

#include <google/protobuf/message_lite.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "server/cluster/errand.h"
#include "server/cluster/options.h"

namespace knn::cluster {

// The format of every record in a log.
inline constexpr uint32_t kLogFormat = 1;

// A record as its log holds it: a CRC-32 of the log's name and the body, and then the body.
struct Sealed {
  uint32_t checksum() const;
  // DATA_LOSS if it is damaged, or was made for another log.
  absl::Status Open(const std::string& log, google::protobuf::MessageLite& body) const;

  uint64_t position;
  std::string bytes;
};

struct LogBounds {
  uint64_t first;  // Past `last` if the log is empty.
  uint64_t last;
  uint64_t bytes;
};

// Logs as JetStream streams, with positions from 1. It uses no consumers, which need the whole of NATS to agree before
// they start: a stream announces each record that it has committed, and a reader fetches any that it missed.
//
// Each call makes one attempt. UNAVAILABLE means that a change may or may not have been made. Thread-safe.
class Nats {
 public:
  // Calls its function, on a thread of the library's, until shortly after it is destroyed.
  using Subscription = std::shared_ptr<void>;

  // If no server can be reached, it goes on trying in the background.
  static absl::StatusOr<std::unique_ptr<Nats>> Connect(const Options& options, const std::string& key);
  ~Nats();

  bool is_connected() const;

  // Succeeds if the log is there already.
  absl::Status CreateLog(const std::string& log, bool keeps_only_last, Clock::duration wait);
  // Succeeds if it is gone already.
  absl::Status DeleteLog(const std::string& log, Clock::duration wait);

  // Returns the record's position once a quorum has it. ABORTED if the log does not end at `after`.
  absl::StatusOr<uint64_t> Append(const std::string& log, const google::protobuf::MessageLite& body,
                                  Clock::duration wait, std::optional<uint64_t> after = std::nullopt);
  // These two say NOT_FOUND only on the word of the log's leader.
  absl::StatusOr<Sealed> Read(const std::string& log, uint64_t position, Clock::duration wait);
  absl::StatusOr<LogBounds> Bounds(const std::string& log, Clock::duration wait);
  // Removes the records before `position`.
  absl::Status Trim(const std::string& log, uint64_t position, Clock::duration wait);
  absl::Status Erase(const std::string& log, uint64_t position, Clock::duration wait);
  // Hears of most records as they are committed.
  absl::StatusOr<Subscription> Watch(const std::string& log, std::function<void(Sealed)> take);

  // To the other nodes that are listening. It may be lost.
  void Broadcast(const google::protobuf::MessageLite& message);
  absl::StatusOr<Subscription> Listen(std::function<void(std::string_view)> take);

 private:
  struct Handles;

  Nats(std::unique_ptr<Handles> handles, size_t copies);

  std::unique_ptr<Handles> handles_;
  size_t copies_;
};

}  // namespace knn::cluster
