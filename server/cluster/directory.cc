#include "server/cluster/directory.h"

#include <google/protobuf/util/message_differencer.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <utility>

#include "absl/strings/numbers.h"
#include "core/collection/names.h"
#include "core/data/status.h"

namespace knn::cluster {
namespace {

const std::string kCatalogLog = "KNN_CATALOG";
const std::string kSettingsLog = "KNN_SETTINGS";
constexpr std::string_view kMembershipKey = "membership";
constexpr std::string_view kSettingsPrefix = "s/";

std::string SettingsKey(uint64_t version) { return fmt::format("{}{}", kSettingsPrefix, version); }

absl::Status CheckFormat(const wire::Catalog& catalog) {
  if (catalog.format_version() == kLogFormat) return absl::OkStatus();
  return Error(absl::StatusCode::kFailedPrecondition, "the catalogue is in format version {}, and this knnd reads {}",
               catalog.format_version(), kLogFormat);
}

absl::Status Enrol(Store& store, std::string node) {
  KNN_ASSIGN_OR_RETURN(const std::vector<std::string> databases, store.List());
  if (std::ranges::count(databases, kMembershipDatabase) > 0) return absl::OkStatus();
  // They would be deleted, as replicas of no collection.
  if (!databases.empty())
    return absl::FailedPreconditionError("the data folder has replicas, but not of which cluster");
  if (std::array<char, 256> host{}; node.empty() && gethostname(host.data(), host.size() - 1) == 0) node = host.data();
  KNN_RETURN_IF_ERROR(CheckName("node name", node));
  wire::Membership membership;
  membership.set_node(node);
  membership.set_id(RandomName());
  Batch batch;
  batch.Put(kMembershipKey, membership.SerializeAsString());
  return store.Create(kMembershipDatabase, batch);
}

}  // namespace

absl::StatusOr<std::unique_ptr<Directory>> Directory::Open(Nats* nats, Store* store, const std::string& node) {
  KNN_RETURN_IF_ERROR(Enrol(*store, node));
  KNN_ASSIGN_OR_RETURN(std::unique_ptr<Database> database, store->Open(kMembershipDatabase));
  absl::Status damaged = absl::DataLossError("what the data folder holds of its cluster is damaged");
  KNN_ASSIGN_OR_RETURN(const std::optional<std::string> bytes, database->Get(kMembershipKey));
  wire::Membership stored;
  if (!bytes || !stored.ParseFromString(*bytes)) return damaged;
  if (stored.has_catalog()) KNN_RETURN_IF_ERROR(CheckFormat(stored.catalog()));
  if (!node.empty() && node != stored.node()) {
    return Invalid("--node is {}, but the data folder belongs to the node {}", Quote(node), Quote(stored.node()));
  }
  View::SettingsTable settings;
  KNN_RETURN_IF_ERROR(database->Scan(kSettingsPrefix, [&](std::string_view key, std::string_view value) {
    uint64_t version = 0;
    wire::Settings read;
    if (!absl::SimpleAtoi(std::string(key.substr(kSettingsPrefix.size())), &version) ||
        !read.ParseFromArray(value.data(), value.size())) {
      return damaged;
    }
    settings[version] = std::make_shared<const Settings>(version, std::move(read));
    return absl::OkStatus();
  }));
  return std::unique_ptr<Directory>(new Directory(nats, std::move(database), std::move(stored), std::move(settings)));
}

Directory::Directory(Nats* nats, std::unique_ptr<Database> database, wire::Membership stored,
                     View::SettingsTable settings)
    : nats_(*nats),
      node_(stored.node()),
      node_id_(stored.id()),
      database_(std::move(database)),
      remembered_(stored.position()),
      view_(
          std::make_shared<const View>(stored.position(), std::move(*stored.mutable_catalog()), std::move(settings))) {}

std::shared_ptr<const View> Directory::view() const {
  const std::lock_guard lock(mutex_);
  return view_;
}

absl::StatusOr<Nats::Subscription> Directory::Watch(std::function<void()> notify) {
  return nats_.Watch(kCatalogLog, [notify = std::move(notify)](const Sealed& /*record*/) { notify(); });
}

absl::Status Directory::Found(const Errand& errand) {
  if (view()->position > 0) return absl::OkStatus();
  const Patience patience(errand);
  KNN_RETURN_IF_ERROR(nats_.CreateLog(kSettingsLog, /*keeps_only_last=*/false, patience.Left()));
  KNN_RETURN_IF_ERROR(nats_.CreateLog(kCatalogLog, /*keeps_only_last=*/true, patience.Left()));
  wire::Catalog first;
  first.set_format_version(kLogFormat);
  first.set_cluster_id(RandomName());
  const absl::Status status = nats_.Append(kCatalogLog, first, patience.Left(), /*after=*/0).status();
  return absl::IsAborted(status) ? absl::OkStatus() : status;
}

absl::StatusOr<std::shared_ptr<const View>> Directory::Refresh(Clock::duration wait) {
  std::shared_ptr<const View> known = view();
  const absl::StatusOr<LogBounds> bounds = nats_.Bounds(kCatalogLog, wait);
  if (absl::IsNotFound(bounds.status())) return absl::UnavailableError("NATS does not have the catalogue");
  KNN_RETURN_IF_ERROR(bounds.status());
  if (bounds->last == known->position && is_confirmed_) return known;

  const absl::StatusOr<Sealed> record = nats_.Read(kCatalogLog, bounds->last, wait);
  if (absl::IsNotFound(record.status())) return absl::UnavailableError("the catalogue changed while it was read");
  KNN_RETURN_IF_ERROR(record.status());
  wire::Catalog catalog;
  KNN_RETURN_IF_ERROR(record->Open(kCatalogLog, catalog));
  KNN_RETURN_IF_ERROR(CheckFormat(catalog));
  if (known->position > 0 && catalog.cluster_id() != known->catalog.cluster_id()) {
    return absl::FailedPreconditionError("NATS has the catalogue of another cluster than the data folder's");
  }
  if (bounds->last < known->position) {
    return Error(absl::StatusCode::kUnavailable, "the catalogue went backwards, from record {} to {}", known->position,
                 bounds->last);
  }
  return Install(bounds->last, std::move(catalog), wait);
}

absl::StatusOr<std::shared_ptr<const View>> Directory::Install(uint64_t position, wire::Catalog catalog,
                                                               Clock::duration wait) {
  const std::shared_ptr<const View> known = view();
  View::SettingsTable table;
  for (const auto& [uid, entry] : catalog.collections()) {
    if (entry.stage() == wire::STAGE_DROPPED) continue;
    if (const auto held = known->settings.find(entry.settings()); held != known->settings.end()) {
      table.insert(*held);
      continue;
    }
    const absl::StatusOr<Sealed> record = nats_.Read(kSettingsLog, entry.settings(), wait);
    if (absl::IsNotFound(record.status())) {
      return Error(absl::StatusCode::kUnavailable, "the settings of collection {} are not in NATS",
                   Quote(entry.name()));
    }
    KNN_RETURN_IF_ERROR(record.status());
    wire::Settings settings;
    KNN_RETURN_IF_ERROR(record->Open(kSettingsLog, settings));
    table[entry.settings()] = std::make_shared<const Settings>(entry.settings(), std::move(settings));
  }
  const auto next = std::make_shared<const View>(position, std::move(catalog), std::move(table));

  const std::lock_guard install_lock(install_mutex_);
  const std::shared_ptr<const View> before = view();
  if (before->position < position) {
    // A full disk must not cut the node off. But it has to know which cluster its replicas are of.
    if (absl::Status stored = Remember(*before, *next); !stored.ok() && remembered_ == 0) return stored;
    const std::lock_guard lock(mutex_);
    view_ = next;
  }
  is_confirmed_ = true;
  return view();
}

absl::Status Directory::Remember(const View& before, const View& after) {
  Batch batch;
  const bool has_before = remembered_ == before.position;
  if (!has_before) batch.DeleteRange(kSettingsPrefix, "s0");
  for (const auto& [version, settings] : before.settings) {
    if (!after.settings.contains(version)) batch.Delete(SettingsKey(version));
  }
  for (const auto& [version, settings] : after.settings) {
    if (!has_before || !before.settings.contains(version))
      batch.Put(SettingsKey(version), settings->message.SerializeAsString());
  }
  wire::Membership membership;
  membership.set_node(node_);
  membership.set_id(node_id_);
  membership.set_position(after.position);
  *membership.mutable_catalog() = after.catalog;
  batch.Put(kMembershipKey, membership.SerializeAsString());
  KNN_RETURN_IF_ERROR(database_->Write(batch));
  remembered_ = after.position;
  return absl::OkStatus();
}

absl::StatusOr<std::shared_ptr<const View>> Directory::Latest(const Errand& errand) {
  Patience patience(errand);
  return patience.Retry([&] { return Refresh(patience.Left()); });
}

absl::StatusOr<std::shared_ptr<const View>> Directory::Reach(uint64_t position, const Errand& errand) {
  if (std::shared_ptr<const View> known = view(); known->position >= position) return known;
  Patience patience(errand);
  return patience.Retry([&]() -> absl::StatusOr<std::shared_ptr<const View>> {
    KNN_ASSIGN_OR_RETURN(std::shared_ptr<const View> fresh, Refresh(patience.Left()));
    if (fresh->position >= position) return fresh;
    return Error(absl::StatusCode::kUnavailable, "the catalogue has not reached record {}", position);
  });
}

absl::Status Directory::Change(Errand& errand, Edit edit) {
  Patience patience(errand);
  const auto attempt = [&]() -> absl::StatusOr<std::shared_ptr<const View>> {
    const std::unique_lock lock(change_mutex_, std::try_to_lock);
    if (!lock) return absl::UnavailableError("an earlier change of the catalogue is held up");
    KNN_ASSIGN_OR_RETURN(std::shared_ptr<const View> now, Refresh(patience.Left()));
    wire::Catalog next = now->catalog;
    KNN_RETURN_IF_ERROR(edit(*now, next));
    if (google::protobuf::util::MessageDifferencer::Equals(next, now->catalog)) return now;
    const auto position = nats_.Append(kCatalogLog, next, patience.Left(), now->position);
    if (absl::IsAborted(position.status())) return absl::UnavailableError("the catalogue is busy");
    KNN_RETURN_IF_ERROR(position.status());
    return Install(*position, std::move(next), patience.Left());
  };
  KNN_ASSIGN_OR_RETURN(const std::shared_ptr<const View> changed, patience.Retry(attempt));
  errand.Reached(Token::KeyOfCatalog(changed->catalog.cluster_id()), changed->position);
  return absl::OkStatus();
}

absl::StatusOr<uint64_t> Directory::AddSettings(const wire::Settings& settings, const Errand& errand) {
  Patience patience(errand);
  return patience.Retry([&] { return nats_.Append(kSettingsLog, settings, patience.Left()); });
}

void Directory::DiscardSettings(uint64_t version) { nats_.Erase(kSettingsLog, version, 500ms).IgnoreError(); }

}  // namespace knn::cluster
