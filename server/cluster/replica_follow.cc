// What a replica's own thread does.
#include <algorithm>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "core/data/status.h"
#include "server/cluster/records.h"
#include "server/cluster/replica.h"
#include "server/log.h"

namespace knn::cluster {
namespace {

constexpr Clock::duration kRest = 250ms;

// A flag that is set for as long as the result lives.
[[nodiscard]] auto Raise(std::mutex& mutex, bool& flag) {
  const auto set = [&](bool value) {
    const std::lock_guard lock(mutex);
    flag = value;
  };
  set(true);
  return absl::MakeCleanup([set] { set(false); });
}

}  // namespace

void Replica::Run() {
  while (!closing_) {
    const std::optional<uint64_t> head = reader_.head();
    const absl::Status status = Step();
    // Under steady writes, the head is always a little ahead by the end of a step.
    Note(status, head ? head : reader_.head());
    if (absl::IsDataLoss(status) || absl::IsFailedPrecondition(status)) return;
    if (!status.ok()) reader_.Rest(kRest);
  }
}

void Replica::Note(const absl::Status& status, std::optional<uint64_t> head) {
  if (closing_) return;
  bool is_news = false;
  const bool stops = absl::IsDataLoss(status) || absl::IsFailedPrecondition(status);
  {
    const std::lock_guard lock(mutex_);
    is_news = stops || (status.ok() != failure_.ok() && collection_ != nullptr);
    failure_ = status;
    is_stopped_ = stops;
    // With no word from the log, what was stored is the best there is.
    is_serving_ |= collection_ && (head ? PlaceLocked().position() >= *head : absl::IsUnavailable(status));
  }
  changed_.notify_all();
  if (!is_news) return;
  Log(stops         ? LogLevel::kError
      : status.ok() ? LogLevel::kInfo
                    : LogLevel::kWarning,
      stops         ? "replica_stopped"
      : status.ok() ? "replica_following"
                    : "replica_waiting",
      {{"collection", name_.collection}, {"shard", uint64_t{name_.shard}}, {"error", std::string(status.message())}});
}

absl::Status Replica::Step() {
  if (!collection() && files_.exist()) {
    absl::StatusOr<std::shared_ptr<Collection>> opened = files_.Open(own_errand_.is_cancelled);
    if (absl::IsDataLoss(opened.status())) return CopyFromPeer(0, opened.status());
    KNN_RETURN_IF_ERROR(opened.status());
    const std::lock_guard lock(mutex_);
    collection_ = *std::move(opened);
  }
  const store::v1::LogPlace from = place();
  const absl::StatusOr<std::vector<Sealed>> records = reader_.Next(from);
  if (absl::IsOutOfRange(records.status())) return CopyFromPeer(from.position() + 1, records.status());
  KNN_RETURN_IF_ERROR(records.status());
  return Apply(*records);
}

absl::Status Replica::CopyFromPeer(uint64_t position, const absl::Status& why) {
  {
    const std::lock_guard lock(mutex_);
    is_serving_ = false;
  }
  absl::StatusOr<OpenExport> source = ask_peer_(position, own_errand_);
  const absl::Status copied = source.ok()
                                  ? Replace([&](Ledger& ledger) { return Import(name_.collection, *source, ledger); })
                                  : source.status();
  if (!copied.ok()) {
    return Error(absl::StatusCode::kUnavailable, "{}, and no peer gave a snapshot: {}", std::string(why.message()),
                 std::string(copied.message()));
  }
  Log(LogLevel::kInfo, "replica_copied",
      {{"collection", name_.collection},
       {"shard", uint64_t{name_.shard}},
       {"points", source->head.point_count()},
       {"reason", std::string(why.message())}});
  return absl::OkStatus();
}

absl::Status Replica::Replace(absl::FunctionRef<absl::Status(Ledger&)> fill) {
  KNN_RETURN_IF_ERROR(files_.Replace(fill, [&] {
    std::unique_lock lock(mutex_);
    const std::shared_ptr<Collection> old = std::exchange(collection_, nullptr);
    lock.unlock();
    if (old) old->Close();
  }));
  KNN_ASSIGN_OR_RETURN(std::shared_ptr<Collection> opened, files_.Open(own_errand_.is_cancelled));
  const std::lock_guard lock(mutex_);
  collection_ = std::move(opened);
  return absl::OkStatus();
}

absl::Status Replica::Apply(const std::vector<Sealed>& records) {
  store::v1::LogPlace at = place();
  std::vector<Logged> writes;  // They share a sync.
  const auto flush = [&] { return ApplyWrites(std::exchange(writes, {})); };
  const auto day_of = [](const store::v1::LogPlace& place) {
    return std::chrono::floor<std::chrono::days>(TimeOf(place));
  };
  for (const Sealed& sealed : records) {
    wire::Record record;
    absl::Status sound = sealed.Open(reader_.log(), record);
    if (sound.ok() && record.format_version() != kLogFormat) {
      sound = Error(absl::StatusCode::kFailedPrecondition, "record {} is in format version {}, and this knnd reads {}",
                    sealed.position, record.format_version(), kLogFormat);
    }
    if (sound.ok() && at.settings() == 0 && !record.has_settings()) {
      sound = Error(absl::StatusCode::kDataLoss, "the log {} does not start with settings", reader_.log());
    }
    const bool is_new_settings = record.has_settings() && record.settings_version() > at.settings();
    at.set_position(sealed.position);
    at.set_checksum(sealed.checksum());
    at.set_time(std::max(at.time(), record.time()));
    // Request ids expire by the day, and must do so at the same record however the records are grouped.
    if (!sound.ok() || is_new_settings || (!writes.empty() && day_of(writes.back().place) != day_of(at))) {
      KNN_RETURN_IF_ERROR(flush());
    }
    KNN_RETURN_IF_ERROR(sound);
    if (is_new_settings) {
      at.set_settings(record.settings_version());
      KNN_RETURN_IF_ERROR(ApplySettings({.place = at, .record = std::move(record)}));
    } else {
      writes.push_back({.place = at, .record = std::move(record)});
    }
  }
  return flush();
}

absl::Status Replica::ApplyWrites(std::span<const Logged> writes) {
  if (writes.empty()) return absl::OkStatus();
  const std::shared_ptr<Collection> held = collection();
  const std::shared_ptr<const Schema> schema = held->snapshot()->space().shared_schema();
  std::vector<Write> decoded;
  std::vector<uint64_t> proposals;
  for (const Logged& logged : writes) {
    if (!logged.record.has_write()) continue;
    decoded.push_back(WriteOf(logged.record, schema));
    proposals.push_back(logged.record.proposal());
  }
  KNN_ASSIGN_OR_RETURN(auto outcomes, held->Follow(std::move(decoded), writes.back().place, own_errand_.is_cancelled));
  {
    const std::lock_guard lock(mutex_);
    for (size_t i = 0; i < proposals.size(); ++i) {
      if (const auto own = proposals_.find(proposals[i]); own != proposals_.end())
        own->second.outcome = std::move(outcomes[i]);
    }
  }
  changed_.notify_all();
  return absl::OkStatus();
}

Write Replica::WriteOf(const wire::Record& record, const std::shared_ptr<const Schema>& schema) {
  {
    const std::lock_guard lock(mutex_);
    const auto own = proposals_.find(record.proposal());
    if (own != proposals_.end() && own->second.decoded && own->second.schema == schema)
      return *std::exchange(own->second.decoded, std::nullopt);
  }
  return Decode(schema, record.write());
}

absl::Status Replica::ApplySettings(const Logged& logged) {
  const auto building = Raise(mutex_, is_building_);
  const wire::Settings& settings = logged.record.settings();
  const std::shared_ptr<Collection> held = collection();
  if (!held) {
    store::v1::Progress progress;
    *progress.mutable_place() = logged.place;
    return Replace(
        [&](Ledger& ledger) { return ledger.SetSpec(name_.collection, settings.spec(), settings.fit(), progress); });
  }
  std::shared_ptr<const State> before = held->state();
  {
    const std::lock_guard lock(mutex_);
    earlier_.swap(before);
  }
  before.reset();
  return held->Adopt(std::make_shared<const Schema>(settings.spec()), settings.fit(), logged.place,
                     own_errand_.is_cancelled);
}

}  // namespace knn::cluster
