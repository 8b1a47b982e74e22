#include "server/cluster/revision.h"

#include <optional>
#include <utility>

#include "core/collection/alteration.h"
#include "core/collection/names.h"
#include "core/data/status.h"
#include "core/features/fit.h"
#include "core/features/lsh_spec.h"
#include "core/parallel/parallel_for.h"
#include "core/search/checks.h"

namespace knn::cluster {
namespace {

// Gives the settings that are to follow the listing's, or none.
using Plan = absl::FunctionRef<absl::StatusOr<std::optional<wire::Settings>>(const Listing&)>;

// Asks every shard, and has the errand go on from where they are.
absl::StatusOr<std::vector<wire::AskResponse>> SurveyLatest(Node& node, const Listing& listing, Errand& errand) {
  wire::AskRequest request;
  request.mutable_target()->set_latest(true);
  request.mutable_survey();
  KNN_ASSIGN_OR_RETURN(std::vector<wire::AskResponse> shards, node.router.ReadAll(listing, request, errand));
  for (uint32_t shard = 0; shard < shards.size(); ++shard)
    errand.needed.Raise(Token::KeyOfShard(listing.uid, shard), shards[shard].position());
  return shards;
}

// ABORTED if other settings have come since the listing's.
absl::Status Publish(Node& node, const Listing& listing, const wire::Settings& next, Errand& errand) {
  KNN_ASSIGN_OR_RETURN(const uint64_t version, node.directory->AddSettings(next, errand));
  absl::Status status = node.directory->Change(errand, [&](const View& now, wire::Catalog& catalog) {
    if (!now.FindUid(listing.uid)) return WasDeleted(listing.name);
    wire::Entry& entry = catalog.mutable_collections()->at(listing.uid);
    if (entry.settings() != listing.settings->version && entry.settings() != version) return absl::AbortedError("");
    entry.set_settings(version);
    return absl::OkStatus();
  });
  if (status.ok()) node.directory->DiscardSettings(listing.settings->version);
  if (absl::IsAborted(status) || absl::IsNotFound(status)) node.directory->DiscardSettings(version);
  return status;
}

absl::Status Revise(Node& node, const Listing& listing, Errand& errand, bool build, Plan plan) {
  Occupied::Hold hold;
  for (Patience turn(errand, std::chrono::days(1)); !(hold = node.revisions.Take(listing.uid));) {
    KNN_RETURN_IF_ERROR(turn.Pause(absl::UnavailableError("an earlier change of the settings has not ended")));
  }
  for (absl::Status status = absl::AbortedError(""); absl::IsAborted(status);) {
    KNN_RETURN_IF_ERROR(node.directory->Latest(errand).status());
    KNN_ASSIGN_OR_RETURN(const std::shared_ptr<const Listing> now, node.Renew(listing));
    KNN_ASSIGN_OR_RETURN(const std::optional<wire::Settings> next, plan(*now));
    status = next ? Publish(node, *now, *next, errand) : absl::OkStatus();
    if (!absl::IsAborted(status)) KNN_RETURN_IF_ERROR(status);
  }
  hold.reset();
  KNN_ASSIGN_OR_RETURN(const std::shared_ptr<const Listing> now, node.Renew(listing));
  return Spread(node, *now, build, errand);
}

// It is above that of any fit before it, as the next settings will be at least this far into their log.
uint64_t NextFitVersion(const Listing& listing) { return listing.settings->version + 1; }

absl::StatusOr<wire::Settings> Fitted(Node& node, const Listing& listing, const std::shared_ptr<const Schema>& schema,
                                      bool frozen, const Errand& errand) {
  KNN_ASSIGN_OR_RETURN(Gathering gathering, Gather(node, listing, /*latest=*/false, errand));
  KNN_ASSIGN_OR_RETURN(const MemoryBudget::Claim room, ReserveFor(node, gathering));
  KNN_ASSIGN_OR_RETURN(const Points points, gathering.All(*schema));
  // Each shard has kept to the limits only among its own points.
  KNN_RETURN_IF_ERROR(CheckCategories(*schema, points.rows));
  wire::Settings next;
  *next.mutable_spec() = schema->spec();
  v1::Fit& fit = *next.mutable_fit();
  RunInBackground([&] { fit = FitRows(schema, points.rows); });
  fit.set_version(NextFitVersion(listing));
  fit.set_frozen(frozen && points.size() > 0);
  for (const uint64_t sequence : gathering.sequences()) next.add_fitted_sequences(sequence);
  return next;
}

absl::Status Refit(Node& node, const Listing& listing, std::span<const uint64_t> sequences, bool build,
                   Errand& errand) {
  return Revise(node, listing, errand, build, [&](const Listing& now) -> absl::StatusOr<std::optional<wire::Settings>> {
    if (!now.settings->IsStale(sequences)) return std::nullopt;
    return Fitted(node, now, now.settings->schema, /*frozen=*/false, errand);
  });
}

// A write that was on its way to a shard could bring a value that the new metric cannot take.
absl::Status CheckTakesAllValues(const Schema& before, const Schema& after) {
  const v1::Metric& metric = after.spec().metric();
  if (!after.is_table() || !(metric.has_jaccard() || metric.has_haversine() || metric.has_mahalanobis()) ||
      metric.SerializeAsString() == before.spec().metric().SerializeAsString()) {
    return absl::OkStatus();
  }
  return absl::FailedPreconditionError(
      "on a cluster, a table's metric cannot be changed to jaccard, haversine or mahalanobis; create a new collection");
}

}  // namespace

std::vector<uint64_t> SequencesOf(std::span<const wire::AskResponse> shards) {
  std::vector<uint64_t> sequences;
  for (const wire::AskResponse& shard : shards) sequences.push_back(shard.sequence());
  return sequences;
}

absl::StatusOr<Gathering> Gather(Node& node, const Listing& listing, bool latest, const Errand& errand) {
  std::vector<OpenExport> shards;
  for (uint32_t shard = 0; shard < listing.shard_count(); ++shard) {
    wire::Target target;
    target.set_shard(shard);
    target.set_latest(latest);
    KNN_ASSIGN_OR_RETURN(shards.emplace_back(), node.router.Open(listing, target, /*for_replica=*/false, errand));
  }
  return Gathering(std::move(shards));
}

absl::StatusOr<MemoryBudget::Claim> ReserveFor(Node& node, const Gathering& gathering) {
  absl::StatusOr<MemoryBudget::Claim> room = node.premises.options.memory->Reserve(2 * gathering.memory_bytes());
  if (room.ok()) return room;
  return At("this needs a copy of all the shards' points on one node", room.status());
}

absl::Status Spread(Node& node, const Listing& listing, bool build, Errand& errand) {
  wire::AskRequest request;
  request.mutable_target()->set_settings(listing.settings->version);
  if (build) request.mutable_survey()->set_settle(true);
  KNN_ASSIGN_OR_RETURN(const std::vector<wire::AskResponse> shards,
                       node.router.AskEverywhere(listing, request, errand));
  for (uint32_t shard = 0; shard < shards.size(); ++shard)
    errand.Reached(Token::KeyOfShard(listing.uid, shard), shards[shard].position());
  return absl::OkStatus();
}

absl::Status Refit(Node& node, const Listing& listing, std::span<const uint64_t> sequences, Errand& errand) {
  return Refit(node, listing, sequences, /*build=*/false, errand);
}

absl::Status CatchUp(Node& node, const Listing& listing, bool build, Errand& errand) {
  KNN_ASSIGN_OR_RETURN(const std::vector<wire::AskResponse> shards, SurveyLatest(node, listing, errand));
  return Refit(node, listing, SequencesOf(shards), build, errand);
}

absl::Status Alter(Node& node, const Listing& listing, const v1::UpdateCollectionRequest& request, Errand& errand) {
  return Revise(
      node, listing, errand, /*build=*/false, [&](const Listing& now) -> absl::StatusOr<std::optional<wire::Settings>> {
        KNN_ASSIGN_OR_RETURN(const std::vector<wire::AskResponse> shards, SurveyLatest(node, now, errand));
        uint64_t largest = 0;
        for (const wire::AskResponse& shard : shards) largest = std::max(largest, shard.description().point_count());
        const Settings& settings = *now.settings;
        KNN_ASSIGN_OR_RETURN(const std::shared_ptr<const Schema> schema,
                             SchemaAfter(*settings.schema, settings.fit(), largest > 0, request));
        KNN_RETURN_IF_ERROR(CheckTakesAllValues(*settings.schema, *schema));
        KNN_RETURN_IF_ERROR(Unsuited(CheckIndexSize(schema->spec().index(), largest)));

        FitPlan plan =
            PlanFit(*settings.schema, *schema, settings.fit(), FreezeOf(request), settings.Lacks(SequencesOf(shards)));
        wire::Settings next = settings.message;
        if (plan.kept) {
          *next.mutable_spec() = schema->spec();
          *next.mutable_fit() = *std::move(plan.kept);
        } else {
          KNN_ASSIGN_OR_RETURN(next, Fitted(node, now, schema, plan.frozen, errand));
        }
        // The replicas cannot refuse what is in their logs.
        wire::AskRequest trial;
        *trial.mutable_trial() = next;
        KNN_RETURN_IF_ERROR(node.router.ReadAll(now, trial, errand).status());
        return next;
      });
}

absl::Status ReplaceFit(Node& node, const Listing& listing, const Schema& made_under, const v1::Fit& fit,
                        Errand& errand) {
  absl::Status overtaken;  // Its ABORTED is for the caller, and not a reason to go round again.
  KNN_RETURN_IF_ERROR(Revise(node, listing, errand, /*build=*/false,
                             [&](const Listing& now) -> absl::StatusOr<std::optional<wire::Settings>> {
                               const std::shared_ptr<const Schema>& schema = now.settings->schema;
                               overtaken = CheckStillSuits(made_under, *schema, fit);
                               if (!overtaken.ok()) return std::nullopt;
                               if (fit.features().empty() && NeedsFit(*schema))
                                 return Fitted(node, now, schema, /*frozen=*/false, errand);
                               wire::Settings next;
                               *next.mutable_spec() = schema->spec();
                               if (fit.features().empty()) return next;
                               *next.mutable_fit() = fit;
                               next.mutable_fit()->set_version(NextFitVersion(now));
                               next.mutable_fit()->set_frozen(true);
                               return next;
                             }));
  return overtaken;
}

}  // namespace knn::cluster
