#include "server/cluster/log_reader.h"

#include <algorithm>
#include <utility>

#include "core/data/status.h"

namespace knn::cluster {
namespace {

constexpr size_t kInboxBytes = size_t{32} << 20;
constexpr size_t kGroupBytes = size_t{16} << 20;
constexpr size_t kGroupRecords = 512;
// Polls only catch the announcements that were lost, so an idle log gets few.
constexpr Clock::duration kFirstPoll = 500ms;
constexpr Clock::duration kIdlePoll = 4s;
// How long the announcement of a record that is known to exist may take.
constexpr Clock::duration kAnnouncement = 10ms;
constexpr Clock::duration kDoubt = 10s;
constexpr Clock::duration kRequest = 2s;

}  // namespace

void LogReader::Inbox::Add(Sealed record) {
  {
    const std::lock_guard lock(mutex);
    head = std::max(head, record.position);
    log_bytes += record.bytes.size();
    if (held_bytes < kInboxBytes && !records.contains(record.position)) {
      held_bytes += record.bytes.size();
      records.emplace(record.position, std::move(record));
    }
  }
  changed.notify_one();
}

LogReader::LogReader(Nats* nats, std::string log) : nats_(*nats), log_(std::move(log)), poll_every_(kFirstPoll) {}

void LogReader::Confirm(uint64_t position) {
  {
    const std::lock_guard lock(inbox_->mutex);
    inbox_->head = std::max(inbox_->head, position);
  }
  inbox_->changed.notify_one();
}

void LogReader::Rouse() {
  {
    const std::lock_guard lock(inbox_->mutex);
    inbox_->is_roused = true;
  }
  inbox_->changed.notify_one();
}

void LogReader::Rest(Clock::duration time) {
  std::unique_lock lock(inbox_->mutex);
  inbox_->changed.wait_for(lock, time, [&] { return inbox_->is_roused; });
  inbox_->is_roused = false;
}

std::optional<uint64_t> LogReader::head() const {
  const std::lock_guard lock(inbox_->mutex);
  return inbox_->is_head_known ? std::optional(inbox_->head) : std::nullopt;
}

uint64_t LogReader::bytes() const {
  const std::lock_guard lock(inbox_->mutex);
  return inbox_->log_bytes;
}

absl::StatusOr<std::vector<Sealed>> LogReader::Next(const store::v1::LogPlace& place) {
  doubts_ = false;
  absl::StatusOr<std::vector<Sealed>> records = Read(place);
  if (!doubts_) doubted_since_.reset();
  if (!records.ok()) {
    is_verified_ = false;
  } else if (!records->empty()) {
    poll_every_ = kFirstPoll;
    poll_at_ = std::min(poll_at_, Clock::now() + kFirstPoll);
  }
  return records;
}

absl::StatusOr<std::vector<Sealed>> LogReader::Read(const store::v1::LogPlace& place) {
  if (!subscription_) {
    KNN_ASSIGN_OR_RETURN(subscription_,
                         nats_.Watch(log_, [inbox = inbox_](Sealed record) { inbox->Add(std::move(record)); }));
  }
  if (!is_verified_ || Await(place.position())) KNN_RETURN_IF_ERROR(Poll(place));
  KNN_ASSIGN_OR_RETURN(std::vector<Sealed> records, TakeAnnounced(place));
  return records.empty() ? Fetch(place.position()) : std::move(records);
}

bool LogReader::Await(uint64_t applied) {
  Inbox& inbox = *inbox_;
  std::unique_lock lock(inbox.mutex);
  inbox.changed.wait_until(lock, poll_at_, [&] { return inbox.is_roused || inbox.head > applied; });
  if (inbox.head == applied + 1) {
    inbox.changed.wait_for(lock, kAnnouncement, [&] { return inbox.records.contains(applied + 1); });
  }
  return std::exchange(inbox.is_roused, false) || Clock::now() >= poll_at_;
}

absl::Status LogReader::Poll(const store::v1::LogPlace& place) {
  std::unique_lock lock(inbox_->mutex);
  const uint64_t known = std::max(inbox_->head, place.position());
  lock.unlock();
  const absl::StatusOr<LogBounds> bounds = nats_.Bounds(log_, kRequest);
  if (absl::IsNotFound(bounds.status())) {
    return known == 0 ? absl::UnavailableError("its log has not been made yet") : Doubt("is gone");
  }
  KNN_RETURN_IF_ERROR(bounds.status());
  if (bounds->last < known) return Doubt(fmt::format("went backwards, from record {} to {}", known, bounds->last));
  if (!is_verified_ && place.position() >= bounds->first) {
    const absl::StatusOr<Sealed> last = nats_.Read(log_, place.position(), kRequest);
    if (last.ok() && last->checksum() != place.checksum()) return Replaced(place.position());
    if (!absl::IsNotFound(last.status())) KNN_RETURN_IF_ERROR(last.status());
  }
  is_verified_ = true;
  poll_at_ = Clock::now() + poll_every_;
  poll_every_ = std::min(2 * poll_every_, kIdlePoll);
  lock.lock();
  inbox_->head = std::max(inbox_->head, bounds->last);
  inbox_->log_bytes = bounds->bytes;
  inbox_->is_head_known = true;
  if (bounds->first <= place.position() + 1) return absl::OkStatus();
  return Error(absl::StatusCode::kOutOfRange, "the log {} has a gap: records {} to {} have been trimmed", log_,
               place.position() + 1, bounds->first - 1);
}

absl::StatusOr<std::vector<Sealed>> LogReader::TakeAnnounced(const store::v1::LogPlace& place) {
  std::vector<Sealed> taken;
  size_t bytes = 0;
  const std::lock_guard lock(inbox_->mutex);
  auto& records = inbox_->records;
  while (!records.empty() && records.begin()->first <= place.position() + taken.size() + 1 && bytes < kGroupBytes &&
         taken.size() < kGroupRecords) {
    Sealed record = std::move(records.extract(records.begin()).mapped());
    inbox_->held_bytes -= record.bytes.size();
    if (record.position == place.position() && record.checksum() != place.checksum()) return Replaced(record.position);
    if (record.position <= place.position()) continue;
    bytes += record.bytes.size();
    taken.push_back(std::move(record));
  }
  return taken;
}

absl::StatusOr<std::vector<Sealed>> LogReader::Fetch(uint64_t applied) {
  std::vector<Sealed> fetched;
  const uint64_t last = std::min(head().value_or(0), applied + kGroupRecords);
  for (size_t bytes = 0; applied + fetched.size() < last && bytes < kGroupBytes;) {
    absl::StatusOr<Sealed> record = nats_.Read(log_, applied + fetched.size() + 1, kRequest);
    if (!record.ok() && !fetched.empty()) break;
    // If it was only trimmed, the next poll says so.
    if (absl::IsNotFound(record.status())) return Doubt(fmt::format("has a gap: record {} is missing", applied + 1));
    KNN_RETURN_IF_ERROR(record.status());
    bytes += record->bytes.size();
    fetched.push_back(*std::move(record));
  }
  return fetched;
}

absl::Status LogReader::Replaced(uint64_t position) const {
  return Error(absl::StatusCode::kDataLoss, "the log {} lost writes: record {} is not the one that was applied", log_,
               position);
}

absl::Status LogReader::Doubt(const std::string& finding) {
  doubts_ = true;
  if (!doubted_since_) doubted_since_ = Clock::now();
  return Error(Clock::now() - *doubted_since_ < kDoubt ? absl::StatusCode::kUnavailable : absl::StatusCode::kDataLoss,
               "the log {} {}", log_, finding);
}

}  // namespace knn::cluster
