#include "core/collection/repair.h"

#include <algorithm>
#include <memory>
#include <optional>
#include <utility>

#include "core/collection/fit_check.h"
#include "core/collection/stored_collection.h"
#include "core/data/status.h"
#include "core/features/spec.h"
#include "core/search/checks.h"
#include "core/store/aliases.h"
#include "core/store/keys.h"
#include "core/store/ledger.h"
#include "core/store/stored_points.h"

namespace knn {
namespace {

absl::StatusOr<std::shared_ptr<const Schema>> SchemaOf(const store::v1::Manifest& manifest) {
  KNN_ASSIGN_OR_RETURN(v1::CollectionSpec spec, ResolveSpec(manifest.spec()));
  return std::make_shared<const Schema>(std::move(spec));
}

// Completes the salvaged records in a draft, so that they open, and puts the losses into words.
class Mender {
 public:
  Mender(Database& draft, Losses losses) : draft_(draft), losses_(std::move(losses)) {
    if (!losses_.writes) Lose("the count of writes, so a loss of the latest ones would not show");
    for (const LostWrites& writes : losses_.writes.value_or(std::vector<LostWrites>())) Lose(writes.ToString());
  }

  absl::StatusOr<Repairs> MendAliases() {
    store::v1::Aliases aliases;
    KNN_ASSIGN_OR_RETURN(const bool found, Read(kAliasesKey, aliases));
    if (found) {
      KNN_RETURN_IF_ERROR(Ledger::CheckFormat(aliases.format_version()));
      if (IsDoubtful(kAliasesKey)) Lose("any recent change of an alias");
    } else {
      Lose("every alias");
      aliases.Clear();
      aliases.set_format_version(Ledger::kFormatVersion);
      changes_.Put(kAliasesKey, aliases.SerializeAsString());
    }
    KNN_RETURN_IF_ERROR(draft_.Write(changes_));
    return repairs_;
  }

  absl::StatusOr<Repairs> MendCollection() {
    KNN_ASSIGN_OR_RETURN(const std::shared_ptr<const Schema> schema, MendManifest());
    KNN_RETURN_IF_ERROR(MendPoints(*schema));
    KNN_RETURN_IF_ERROR(MendFitAndProgress(schema));
    if (IsDoubtful(kReceiptPrefix, kPastReceipts)) Lose("some request ids, so a retry of a past write may apply again");
    KNN_RETURN_IF_ERROR(draft_.Write(changes_));
    return repairs_;
  }

 private:
  absl::StatusOr<std::shared_ptr<const Schema>> MendManifest() {
    std::optional<store::v1::Manifest> best;
    bool is_sure = false;
    for (const std::string_view key : {kManifestKey, kSpareManifestKey}) {
      store::v1::Manifest manifest;
      KNN_ASSIGN_OR_RETURN(const bool found, Read(key, manifest));
      if (!found || (best && (is_sure || IsDoubtful(key)))) continue;
      best = std::move(manifest);
      is_sure = !IsDoubtful(key);
    }
    if (!best) {
      return absl::DataLossError(
          "its settings are lost, and no point can be read without them; delete it and restore a backup");
    }
    KNN_RETURN_IF_ERROR(Ledger::CheckFormat(best->format_version()));
    if (!is_sure) Lose("any recent change of the settings");
    for (const std::string_view key : {kManifestKey, kSpareManifestKey}) changes_.Put(key, best->SerializeAsString());
    return SchemaOf(*best);
  }

  absl::Status MendPoints(const Schema& schema) {
    for (const DoubtfulKeys& keys : losses_.keys) {
      if (!keys.Overlaps(kPointPrefix, kPastPoints)) continue;
      std::string range;
      if (keys.after.starts_with(kPointPrefix)) range = " after " + QuoteId(keys.after);
      if (keys.before && keys.before->starts_with(kPointPrefix)) {
        range += (range.empty() ? " before " : " and before ") + QuoteId(*keys.before);
      }
      Lose(fmt::format("points with {}, which may be missing, out of date, or back after a delete",
                       range.empty() ? "any id" : "ids" + range));
    }
    return draft_.Scan(kPointPrefix, [&](std::string_view key, std::string_view value) {
      Points point(schema);
      // A point may have been written under settings that are lost.
      if (PointDecoder(schema, &point).Append(key.substr(kPointPrefix.size()), value).ok() &&
          CheckValues(point, schema).ok()) {
        ++repairs_.point_count;
      } else {
        changes_.Delete(key);
        Lose("the point " + QuoteId(key));
      }
      return absl::OkStatus();
    });
  }

  absl::Status MendFitAndProgress(const std::shared_ptr<const Schema>& schema) {
    store::v1::Progress progress;
    KNN_RETURN_IF_ERROR(Read(kProgressKey, progress).status());
    if (IsDoubtful(kProgressKey)) Lose("the next id to assign, so that of a deleted point may be assigned again");
    v1::Fit fit;
    KNN_ASSIGN_OR_RETURN(const std::optional<std::string> stored, draft_.Get(kFitKey));
    if (stored && !(fit.ParseFromString(*stored) && CheckFit(schema, fit, fit.version()).ok())) {
      fit.Clear();
      changes_.Delete(kFitKey);
      Lose("the fit, which is made again from the points, not frozen and with no projection");
    } else if (IsDoubtful(kFitKey)) {
      Lose("any recent freezing of the fit, or projection");
    }
    // A loss counts as a write, which a fit that follows the points has yet to see.
    if (!repairs_.losses.empty()) progress.set_sequence(std::max(progress.sequence(), fit.version()) + 1);
    if ((!progress.has_place() && fit.version() > progress.sequence()) ||
        !CheckCounters(progress, repairs_.point_count).ok()) {
      Lose("the counters, so the id of a deleted point may be assigned again");
      progress.Clear();
      progress.set_sequence(fit.version() + 1);
    }
    changes_.Put(kProgressKey, progress.SerializeAsString());
    return absl::OkStatus();
  }

  // Returns false if the record is missing or damaged.
  absl::StatusOr<bool> Read(std::string_view key, google::protobuf::MessageLite& message) {
    KNN_ASSIGN_OR_RETURN(const std::optional<std::string> value, draft_.Get(key));
    return value && message.ParseFromString(*value);
  }

  bool IsDoubtful(std::string_view key) const { return IsDoubtful(key, key); }
  bool IsDoubtful(std::string_view first, std::string_view last) const {
    return std::ranges::any_of(losses_.keys, [&](const DoubtfulKeys& keys) { return keys.Overlaps(first, last); });
  }

  // In full, where Quote would cut it short.
  static std::string QuoteId(std::string_view key) { return fmt::format("{:?}", key.substr(kPointPrefix.size())); }

  void Lose(std::string what) { repairs_.losses.push_back(std::move(what)); }

  Database& draft_;
  const Losses losses_;
  Batch changes_;
  Repairs repairs_;
};

absl::StatusOr<Repairs> FillDraft(RocksStore& store, const std::string& database) {
  KNN_ASSIGN_OR_RETURN(const std::unique_ptr<Database> draft, store.Draft(database));
  KNN_ASSIGN_OR_RETURN(Losses losses, store.Salvage(database, *draft));
  Mender mender(*draft, std::move(losses));
  return database == kAliasDatabase ? mender.MendAliases() : mender.MendCollection();
}

}  // namespace

absl::Status Examine(Store& store, const std::string& database) {
  if (database == kAliasDatabase) return ReadAliases(store).status();
  KNN_ASSIGN_OR_RETURN(std::unique_ptr<Database> opened, store.Open(database));
  Database& records = *opened;
  Ledger ledger(std::move(opened));
  KNN_RETURN_IF_ERROR(ReadStored(ledger).status());
  return records.Scan("", [](std::string_view /*key*/, std::string_view /*value*/) { return absl::OkStatus(); });
}

absl::StatusOr<std::string> Repair(RocksStore& store, const std::string& database,
                                   absl::FunctionRef<void(const Repairs&)> tell) {
  const absl::StatusOr<Repairs> repairs = FillDraft(store, database);
  if (!repairs.ok()) {
    store.Tidy().IgnoreError();  // The next start does it otherwise.
    return repairs.status();
  }
  tell(*repairs);
  return store.Replace(database);
}

}  // namespace knn
