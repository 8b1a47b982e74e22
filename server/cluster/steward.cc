#include "server/cluster/steward.h"

#include <algorithm>
#include <utility>

#include "core/collection/alteration.h"
#include "core/features/fit.h"
#include "server/cluster/creation.h"
#include "server/cluster/revision.h"
#include "server/log.h"

namespace knn::cluster {
namespace {

constexpr Clock::duration kLeastRest = 1s;
// A draft whose maker has been silent for this long is deleted.
constexpr Clock::duration kAbandoned = 60s;

}  // namespace

void Steward::Round() {
  const std::shared_ptr<const View> view = node_.directory->view();
  std::erase_if(notes_, [&](const auto& notes) { return !view->catalog.collections().contains(notes.first); });
  for (const auto& [uid, entry] : view->catalog.collections()) {
    if (is_stopping_()) return;
    Errand errand = NewErrand();
    const std::shared_ptr<const Listing> listing = view->FindUid(uid);
    if (!listing) {
      if (node_.IsFirstUp(view->nodes)) Sweep(node_, uid, errand).IgnoreError();
      continue;
    }
    if (entry.stage() == wire::STAGE_LISTED) {
      RefitIfDue(*listing, notes_[uid]);
    } else if (IsAbandoned(*view, uid, entry, notes_[uid])) {
      Drop(node_, uid, wire::STAGE_DRAFT, errand).IgnoreError();
    }
    for (uint32_t shard = 0; shard < listing->shard_count(); ++shard) TrimIfDue(*listing, shard);
  }
}

bool Steward::IsAbandoned(const View& view, const std::string& uid, const wire::Entry& entry, Notes& notes) const {
  if (entry.maker() == node_.process) return !node_.drafts.Has(uid);
  for (const std::string& name : view.nodes) {
    const std::shared_ptr<const Roster::Report> report = node_.roster.Of(name);
    // A node that is cut off hears nobody.
    const bool is_cut_off = name == node_.directory->node() && report && !report->heartbeat.failure().empty();
    if (is_cut_off || (report && report->heartbeat.process() == entry.maker())) notes.maker_seen = Clock::now();
  }
  return Clock::now() - notes.maker_seen > kAbandoned;
}

void Steward::RefitIfDue(const Listing& listing, Notes& notes) {
  const Settings& settings = *listing.settings;
  if (!NeedsFit(*settings.schema) || !node_.IsFirstUp(listing.holders[0])) return;
  std::vector<uint64_t> sequences;
  uint64_t changed_rows = 0;
  bool has_new_category = false;
  for (uint32_t shard = 0; shard < listing.shard_count(); ++shard) {
    std::optional<wire::ReplicaReport> furthest;
    for (const std::string& holder : listing.holders[shard]) {
      const std::optional<wire::ReplicaReport> replica = node_.roster.Of(holder, listing.uid, shard);
      if (replica && replica->state() == v1::REPLICA_STATE_READY &&
          (!furthest || replica->position() > furthest->position()))
        furthest = replica;
    }
    if (!furthest) return;
    sequences.push_back(furthest->sequence());
    changed_rows += furthest->changed_rows();
    has_new_category |= furthest->has_new_category();
  }
  const Clock::time_point start = Clock::now();
  if (std::exchange(notes.sequences, sequences) != sequences) notes.written_at = start;
  const bool is_due = HasDrifted(settings.fit(), changed_rows, has_new_category) ||
                      start - notes.written_at >= node_.premises.options.pause;
  if (!is_due || !settings.IsStale(sequences) || start < notes.rest_until) return;

  Errand errand = NewErrand();
  const absl::Status status = Refit(node_, listing, sequences, errand);
  notes.rest_until = Clock::now() + std::max(kLeastRest, kRestPerWork * (Clock::now() - start));
  if (std::exchange(notes.failure, status).code() == status.code() || status.ok() || is_stopping_()) return;
  Log(LogLevel::kWarning, "refit_failed", {{"collection", listing.name}, {"error", std::string(status.message())}});
}

// The replicas' databases are the snapshots. The log keeps what any replica that is working has yet to store, and
// everything while most of them are not.
void Steward::TrimIfDue(const Listing& listing, uint32_t shard) {
  const std::vector<std::string>& holders = listing.holders[shard];
  if (!node_.IsFirstUp(holders)) return;
  uint64_t stored = UINT64_MAX;
  uint64_t log_bytes = 0;
  size_t running = 0;
  for (const std::string& holder : holders) {
    if (!node_.roster.Of(holder)) continue;
    const wire::ReplicaReport replica = node_.roster.Of(holder, listing.uid, shard).value_or(wire::ReplicaReport());
    if (!replica.failure().empty()) continue;
    stored = std::min(stored, replica.position());
    log_bytes = std::max(log_bytes, replica.log_bytes());
    ++running;
  }
  const uint64_t most = node_.options.log_bytes;
  if (log_bytes <= most || 2 * running <= holders.size()) return;
  const std::string log = LogOf(listing.uid, shard);
  const absl::StatusOr<LogBounds> bounds = node_.nats->Bounds(log, 2s);
  if (!bounds.ok() || bounds->bytes <= most) return;
  // About half of the limit stays, for a node that is only restarting.
  const double kept_share = static_cast<double>(most) / 2 / static_cast<double>(bounds->bytes);
  const auto kept = static_cast<uint64_t>(kept_share * static_cast<double>(bounds->last - bounds->first));
  if (const uint64_t first = std::min(stored, bounds->last - kept); first > bounds->first)
    node_.nats->Trim(log, first, 2s).IgnoreError();
}

}  // namespace knn::cluster
