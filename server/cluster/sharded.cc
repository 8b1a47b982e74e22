#include "server/cluster/sharded.h"

#include <utility>

#include "core/collection/backup.h"
#include "core/data/status.h"
#include "server/cluster/call_errand.h"
#include "server/cluster/description.h"
#include "server/cluster/records.h"
#include "server/cluster/revision.h"
#include "server/cluster/scatter.h"
#include "server/cluster/shard_reads.h"
#include "server/pages.h"

namespace knn::cluster {
namespace {

class Sharded final : public Served {
 public:
  Sharded(Node* node, Call* call) : node_(*node), errand_(call) {}

  absl::Status Begin(const std::string& name) {
    KNN_ASSIGN_OR_RETURN(listing_, errand_.Begin(node_, name));
    return absl::OkStatus();
  }

  const std::string& name() const override { return listing_->name; }

  absl::StatusOr<v1::Collection> Describe() override {
    KNN_ASSIGN_OR_RETURN(const std::shared_ptr<const Listing> now, node_.Renew(*listing_));
    return cluster::Describe(node_, *now, /*in_full=*/true, errand_);
  }
  absl::Status Alter(const v1::UpdateCollectionRequest& request) override {
    return cluster::Alter(node_, *listing_, request, errand_);
  }
  absl::Status ReplaceFit(const Schema& made_under, const v1::Fit& fit) override {
    return cluster::ReplaceFit(node_, *listing_, made_under, fit, errand_);
  }
  absl::Status Wait() override { return CatchUp(node_, *listing_, /*build=*/true, errand_); }

  absl::Status Upsert(const v1::UpsertPointsRequest& request, v1::UpsertPointsResponse& response) override {
    if (!request.after_request_id().empty())
      return absl::AbortedError(
          "a cluster does not order writes by after_request_id; wait for the other write's reply");
    KNN_ASSIGN_OR_RETURN(Write write, Write::Read(schema(), request));
    KNN_ASSIGN_OR_RETURN(const store::v1::Receipt receipt, Scatter(node_, *listing_, std::move(write), errand_));
    Acknowledge(receipt, response);
    return absl::OkStatus();
  }
  absl::Status Update(const v1::UpdatePointsRequest& request, v1::UpdatePointsResponse& response) override {
    KNN_ASSIGN_OR_RETURN(const size_t count, Change(request, /*only_unlabeled=*/false));
    response.set_updated_count(count);
    return absl::OkStatus();
  }
  absl::StatusOr<size_t> UpdateUnlabeled(const v1::UpdatePointsRequest& request) override {
    return Change(request, /*only_unlabeled=*/true);
  }
  absl::Status Delete(const v1::DeletePointsRequest& request, v1::DeletePointsResponse& response) override {
    KNN_ASSIGN_OR_RETURN(const size_t count, Change(request, /*only_unlabeled=*/false));
    response.set_deleted_count(count);
    return absl::OkStatus();
  }

  absl::Status Get(const v1::GetPointsRequest& request, v1::GetPointsResponse& response) override {
    return GetFromShards(node_, *listing_, request, response, errand_);
  }
  absl::Status List(const v1::ListPointsRequest& request, v1::ListPointsResponse& response) override {
    wire::AskRequest ask;
    *ask.mutable_list() = request;
    KNN_ASSIGN_OR_RETURN(std::vector<wire::AskResponse> shards, node_.router.ReadAll(*listing_, ask, errand_));
    std::vector<v1::ListPointsResponse> pages;
    pages.reserve(shards.size());
    for (wire::AskResponse& shard : shards) pages.push_back(std::move(*shard.mutable_page()));
    return JoinPages(request, pages, response);
  }

  // Only the shards' answers tell, so Find sees to it.
  bool must_refit_for_queries() const override { return false; }
  absl::Status RefitForQueries() override { return absl::OkStatus(); }

  absl::StatusOr<Found> Find(const Question& question, v1::Basis& basis) override {
    return SearchShards(node_, *listing_, question, errand_, basis, loan_);
  }
  absl::StatusOr<LabelCounts> CountLabels() override {
    wire::AskRequest ask;
    ask.mutable_survey()->set_labels(true);
    KNN_ASSIGN_OR_RETURN(surveys_, node_.router.ReadAll(*listing_, ask, errand_));
    LabelCounts counts;
    for (const wire::AskResponse& shard : surveys_) {
      for (const auto& [label, count] : shard.label_counts()) counts[label] += count;
    }
    return counts;
  }

  absl::StatusOr<std::shared_ptr<const State>> Whole(bool fitted) override {
    if (fitted) KNN_RETURN_IF_ERROR(CatchUp(node_, *listing_, /*build=*/false, errand_));
    if (std::shared_ptr<const State> local = node_.router.LocalState(*listing_, errand_)) return local;
    KNN_ASSIGN_OR_RETURN(const std::shared_ptr<const Listing> now, node_.Renew(*listing_));
    const Settings& settings = *now->settings;
    KNN_ASSIGN_OR_RETURN(Gathering gathering, Gather(node_, *now, /*latest=*/false, errand_));
    KNN_ASSIGN_OR_RETURN(loan_, ReserveFor(node_, gathering));
    KNN_ASSIGN_OR_RETURN(Points points, gathering.All(*settings.schema));
    // As a tail the points get no index, which the learning calls would not use.
    State state{
        .snapshot = Snapshot(std::make_shared<Space>(settings.schema, settings.fit()), Points(*settings.schema)),
        .next_id = gathering.next_id()};
    if (points.size() > 0)
      state.snapshot.Apply({.upserts = std::make_shared<Points>(std::move(points)), .deletes = {}});
    return std::make_shared<const State>(std::move(state));
  }

  absl::StatusOr<uint64_t> Backup(ByteSink sink) override {
    KNN_ASSIGN_OR_RETURN(Gathering gathering, Gather(node_, *listing_, /*latest=*/true, errand_));
    KNN_ASSIGN_OR_RETURN(const std::shared_ptr<const Listing> now, node_.Renew(*listing_));
    const Settings& settings = *now->settings;
    store::v1::BackupHead head;
    head.set_name(name());
    *head.mutable_spec() = settings.schema->spec();
    // One server takes a fit for stale if its version is below this.
    head.mutable_progress()->set_sequence(settings.fit().version() + (settings.Lacks(gathering.sequences()) ? 1 : 0));
    head.mutable_progress()->set_next_id(gathering.next_id());
    head.set_point_count(gathering.point_count());
    wire::PointBatch batch;
    Points points(*settings.schema);
    uint32_t row = 0;
    KNN_RETURN_IF_ERROR(WriteBackup(head, *settings.schema, settings.fit(), sink, [&]() -> absl::StatusOr<PointRef> {
      if (row == points.size()) {
        KNN_RETURN_IF_ERROR(gathering.Next(batch));
        KNN_ASSIGN_OR_RETURN(points, Decode(*settings.schema, batch));
        row = 0;
      }
      return PointRef{&points, row++};
    }));
    return head.point_count();
  }

 private:
  const std::shared_ptr<const Schema>& schema() const { return listing_->settings->schema; }

  // Returns the number of points updated or deleted.
  template <typename Request>
  absl::StatusOr<size_t> Change(const Request& request, bool only_unlabeled) {
    KNN_ASSIGN_OR_RETURN(Write write, Write::Read(schema(), request));
    write.only_unlabeled = only_unlabeled;
    KNN_ASSIGN_OR_RETURN(const store::v1::Receipt receipt,
                         Scatter(node_, *listing_, std::move(write), request, errand_));
    return receipt.removed_count();
  }

  Node& node_;
  CallErrand errand_;
  std::shared_ptr<const Listing> listing_;
  std::vector<wire::AskResponse> surveys_;  // What the label counts borrow from.
  MemoryBudget::Claim loan_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Served>> ServeSharded(Node* node, const std::string& name, Call* call) {
  auto served = std::make_unique<Sharded>(node, call);
  KNN_RETURN_IF_ERROR(served->Begin(name));
  return served;
}

}  // namespace knn::cluster
