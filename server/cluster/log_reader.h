#pragma once

#include <condition_variable>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "knn/store/v1/records.pb.h"
#include "server/cluster/nats.h"

namespace knn::cluster {

// Hands out a shard's log in order, with no record left out. One thread calls Next; the rest is thread-safe.
class LogReader {
 public:
  // The connection must outlive the reader.
  LogReader(Nats* nats, std::string log);

  const std::string& log() const { return log_; }

  // The records that follow `place`, or none after a while. OUT_OF_RANGE if they have been trimmed, and DATA_LOSS if
  // one is missing or the log is no longer the one that led to `place`.
  absl::StatusOr<std::vector<Sealed>> Next(const store::v1::LogPlace& place);
  // Sleeps until that time has passed or the reader is roused.
  void Rest(Clock::duration time);

  // Says that the log reaches this far.
  void Confirm(uint64_t position);
  // Has the log's end looked up at once.
  void Rouse();

  // The last record known of. Nothing until the log's leader has been heard from.
  std::optional<uint64_t> head() const;
  uint64_t bytes() const;

 private:
  // Shared with the subscription, which may outlive the reader by a moment.
  struct Inbox {
    void Add(Sealed record);

    std::mutex mutex;  // Guards the rest.
    std::condition_variable changed;
    std::map<uint64_t, Sealed> records;
    size_t held_bytes = 0;
    uint64_t head = 0;
    uint64_t log_bytes = 0;
    bool is_head_known = false;
    bool is_roused = false;
  };

  absl::StatusOr<std::vector<Sealed>> Read(const store::v1::LogPlace& place);
  // Waits for something to do, and returns whether that includes a Poll.
  bool Await(uint64_t applied);
  absl::Status Poll(const store::v1::LogPlace& place);
  absl::StatusOr<std::vector<Sealed>> TakeAnnounced(const store::v1::LogPlace& place);
  absl::StatusOr<std::vector<Sealed>> Fetch(uint64_t applied);
  absl::Status Replaced(uint64_t position) const;
  // A new leader may be behind for a moment, so it takes a while of this to become DATA_LOSS.
  absl::Status Doubt(const std::string& finding);

  Nats& nats_;
  const std::string log_;
  const std::shared_ptr<Inbox> inbox_ = std::make_shared<Inbox>();
  Nats::Subscription subscription_;

  Clock::time_point poll_at_;
  Clock::duration poll_every_;
  bool is_verified_ = false;  // The last record applied has been found in the log since anything went wrong.
  std::optional<Clock::time_point> doubted_since_;
  bool doubts_ = false;  // Whether this call of Next has.
};

}  // namespace knn::cluster
