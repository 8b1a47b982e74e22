#include "server/cluster/creation.h"

#include <utility>

#include "core/collection/backup.h"
#include "core/collection/names.h"
#include "core/data/status.h"
#include "server/cluster/description.h"
#include "server/cluster/placement.h"
#include "server/cluster/revision.h"
#include "server/cluster/scatter.h"

namespace knn::cluster {
namespace {

constexpr size_t kBatchBytes = size_t{1} << 20;

using Fill = absl::FunctionRef<absl::Status(const Listing&)>;

absl::Status Store(Node& node, const Listing& listing, Points points, Errand& errand) {
  return Scatter(node, listing, Write::Of(*listing.settings->schema, std::move(points)), errand).status();
}

absl::StatusOr<std::shared_ptr<const Listing>> ChangeDraft(
    Node& node, const Listing& draft, Errand& errand, absl::FunctionRef<absl::Status(const View&, wire::Entry&)> edit) {
  const auto change = [&](const View& now, wire::Catalog& catalog) {
    if (!now.FindUid(draft.uid)) return absl::AbortedError("the other nodes took this one for dead; try again");
    return edit(now, catalog.mutable_collections()->at(draft.uid));
  };
  KNN_RETURN_IF_ERROR(node.directory->Change(errand, change));
  return node.Renew(draft);
}

absl::StatusOr<std::shared_ptr<const Listing>> Complete(Node& node, const Listing& planned, Errand& errand, Fill fill) {
  for (uint32_t shard = 0; shard < planned.shard_count(); ++shard) {
    Patience patience(errand);
    KNN_RETURN_IF_ERROR(patience.Retry(
        [&] { return node.nats->CreateLog(LogOf(planned.uid, shard), /*keeps_only_last=*/false, patience.Left(5s)); }));
  }
  const auto open = [](const View& /*now*/, wire::Entry& entry) {
    entry.set_has_logs(true);
    return absl::OkStatus();
  };
  KNN_ASSIGN_OR_RETURN(const std::shared_ptr<const Listing> draft, ChangeDraft(node, planned, errand, open));
  KNN_RETURN_IF_ERROR(Spread(node, *draft, /*build=*/false, errand));
  KNN_RETURN_IF_ERROR(fill(*draft));
  if (errand.is_cancelled()) return absl::CancelledError("the call was cancelled");
  return ChangeDraft(node, *draft, errand, [&](const View& now, wire::Entry& entry) {
    if (entry.stage() == wire::STAGE_DRAFT) KNN_RETURN_IF_ERROR(now.CheckFree(draft->name));
    entry.set_stage(wire::STAGE_LISTED);
    entry.clear_maker();
    return absl::OkStatus();
  });
}

absl::StatusOr<v1::Collection> Make(Node& node, const std::string& name, const Schema& schema, v1::Fit fit,
                                    Errand& errand, Fill fill) {
  const std::string uid = RandomName();
  const Occupied::Hold hold = node.drafts.Take(uid);
  wire::Settings settings;
  *settings.mutable_spec() = schema.spec();
  if (fit.version() > 0) fit.set_version(1);
  *settings.mutable_fit() = std::move(fit);
  KNN_ASSIGN_OR_RETURN(const uint64_t version, node.directory->AddSettings(settings, errand));
  const absl::Status drafted = node.directory->Change(errand, [&](const View& now, wire::Catalog& catalog) {
    if (catalog.collections().contains(uid)) return absl::OkStatus();
    KNN_RETURN_IF_ERROR(now.CheckFree(name));
    wire::Entry& entry = (*catalog.mutable_collections())[uid];
    entry.set_name(name);
    entry.set_stage(wire::STAGE_DRAFT);
    entry.set_maker(node.process);
    entry.set_settings(version);
    return Place(node, now, schema.spec(), entry);
  });
  if (!drafted.ok() && !absl::IsUnavailable(drafted) && !absl::IsCancelled(drafted))
    node.directory->DiscardSettings(version);
  KNN_RETURN_IF_ERROR(drafted);
  const std::shared_ptr<const Listing> draft = node.directory->view()->FindUid(uid);
  if (!draft) return WasDeleted(name);

  const absl::StatusOr<std::shared_ptr<const Listing>> listed = Complete(node, *draft, errand, fill);
  if (listed.ok()) return Describe(node, **listed, /*in_full=*/true, errand);
  // Whatever this leaves, the steward removes.
  Errand tidying{.is_cancelled = [] { return false; }, .patience = 1s};
  if (!absl::IsUnavailable(listed.status())) Drop(node, uid, wire::STAGE_DRAFT, tidying).IgnoreError();
  return listed.status();
}

absl::Status Finish(Node& node, const Listing& draft, uint64_t next_id, Errand& errand) {
  KNN_RETURN_IF_ERROR(SkipIds(node, draft, next_id, errand));
  return CatchUp(node, draft, /*build=*/true, errand);
}

}  // namespace

absl::StatusOr<v1::Collection> Create(Node& node, const std::string& name, Seed seed, Errand& errand) {
  KNN_RETURN_IF_ERROR(CheckName("collection name", name));
  KNN_ASSIGN_OR_RETURN(const std::shared_ptr<const Schema> schema, CheckSeed(seed));
  KNN_RETURN_IF_ERROR(Nursery(node.premises.options.memory, nullptr).Admit(Footprint::OfNothing()));
  return Make(node, name, *schema, std::move(seed.fit), errand, [&](const Listing& draft) {
    if (!seed.points) return absl::OkStatus();
    KNN_RETURN_IF_ERROR(ForEachBatch(*schema, *seed.points, kBatchBytes,
                                     [&](Points batch) { return Store(node, draft, std::move(batch), errand); }));
    return Finish(node, draft, seed.next_id, errand);
  });
}

absl::StatusOr<v1::Collection> Restore(Node& node, const std::string& name, ByteSource backup, Errand& errand) {
  KNN_RETURN_IF_ERROR(node.directory->view()->CheckFree(name));
  KNN_ASSIGN_OR_RETURN(BackupContents contents, BackupContents::Open(backup));
  return Make(node, name, *contents.schema(), contents.fit(), errand, [&](const Listing& draft) {
    KNN_RETURN_IF_ERROR(
        contents.ReadPoints([&](Points batch) { return Store(node, draft, std::move(batch), errand); }));
    return Finish(node, draft, contents.head().progress().next_id(), errand);
  });
}

absl::Status Drop(Node& node, const std::string& uid, wire::Stage stage, Errand& errand) {
  const auto mark = [&](const View& now, wire::Catalog& catalog) {
    const auto entry = catalog.mutable_collections()->find(uid);
    if (entry == catalog.mutable_collections()->end() || entry->second.stage() != stage) return absl::OkStatus();
    entry->second.set_stage(wire::STAGE_DROPPED);
    for (const std::string& alias : now.AliasesOf(uid)) catalog.mutable_aliases()->erase(alias);
    return absl::OkStatus();
  };
  KNN_RETURN_IF_ERROR(node.directory->Change(errand, mark));
  node.holdings.Reconcile().IgnoreError();
  Errand tidying{.is_cancelled = errand.is_cancelled, .deadline = errand.deadline, .patience = 1s};
  Sweep(node, uid, tidying).IgnoreError();
  return absl::OkStatus();
}

absl::Status Sweep(Node& node, const std::string& uid, Errand& errand) {
  const std::shared_ptr<const View> view = node.directory->view();
  const auto entry = view->catalog.collections().find(uid);
  if (entry == view->catalog.collections().end() || entry->second.stage() != wire::STAGE_DROPPED)
    return absl::OkStatus();
  for (int shard = 0; shard < entry->second.shards_size(); ++shard)
    KNN_RETURN_IF_ERROR(node.nats->DeleteLog(LogOf(uid, shard), Patience(errand).Left()));
  node.directory->DiscardSettings(entry->second.settings());
  return node.directory->Change(errand, [&](const View& /*now*/, wire::Catalog& catalog) {
    catalog.mutable_collections()->erase(uid);
    return absl::OkStatus();
  });
}

}  // namespace knn::cluster
