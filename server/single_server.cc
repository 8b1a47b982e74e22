#include "server/single_server.h"

#include <utility>

#include "core/collection/backup.h"
#include "core/data/allocator.h"
#include "core/data/status.h"
#include "knn/v1/limits.h"
#include "server/appetite.h"
#include "server/pages.h"

namespace knn {
namespace {

class Local final : public Served {
 public:
  Local(const Catalog* catalog, std::shared_ptr<Collection> collection, MemoryBudget* memory, const Call* call)
      : catalog_(*catalog), collection_(std::move(collection)), memory_(*memory), is_cancelled_(call->is_cancelled) {}

  const std::string& name() const override { return collection_->name(); }

  absl::StatusOr<v1::Collection> Describe() override { return catalog_.Describe(*collection_); }
  absl::Status Alter(const v1::UpdateCollectionRequest& request) override {
    return collection_->Alter(request, is_cancelled_);
  }
  absl::Status ReplaceFit(const Schema& made_under, const v1::Fit& fit) override {
    return collection_->ReplaceFit(made_under, fit, is_cancelled_);
  }
  absl::Status Wait() override { return collection_->Wait(is_cancelled_); }

  absl::Status Upsert(const v1::UpsertPointsRequest& request, v1::UpsertPointsResponse& response) override {
    return collection_->Upsert(request, response, is_cancelled_);
  }
  absl::Status Update(const v1::UpdatePointsRequest& request, v1::UpdatePointsResponse& response) override {
    return collection_->Update(request, response, is_cancelled_);
  }
  absl::StatusOr<size_t> UpdateUnlabeled(const v1::UpdatePointsRequest& request) override {
    return collection_->UpdateUnlabeled(request, is_cancelled_);
  }
  absl::Status Delete(const v1::DeletePointsRequest& request, v1::DeletePointsResponse& response) override {
    return collection_->Delete(request, response);
  }

  absl::Status Get(const v1::GetPointsRequest& request, v1::GetPointsResponse& response) override {
    return GetPoints(*collection_->snapshot(), request, response);
  }
  absl::Status List(const v1::ListPointsRequest& request, v1::ListPointsResponse& response) override {
    return ListPoints(*collection_->snapshot(), request, response);
  }

  bool must_refit_for_queries() const override { return collection_->must_refit_for_queries(); }
  absl::Status RefitForQueries() override { return collection_->RefitForQueries(is_cancelled_); }

  absl::StatusOr<Found> Find(const Question& question, v1::Basis& basis) override {
    KNN_ASSIGN_OR_RETURN(loan_, memory_.Borrow(BytesToAnswer(*searched(), question)));
    return FindNeighbors(searched(), question, is_cancelled_, basis);
  }
  absl::StatusOr<LabelCounts> CountLabels() override { return knn::CountLabels(*searched()); }

  absl::StatusOr<std::shared_ptr<const State>> Whole(bool fitted) override {
    if (fitted && collection_->state()->has_stale_fit()) KNN_RETURN_IF_ERROR(Wait());
    return collection_->state();
  }
  absl::StatusOr<uint64_t> Backup(ByteSink sink) override {
    const std::shared_ptr<const State> state = collection_->state();
    KNN_RETURN_IF_ERROR(WriteBackup(name(), *state, sink));
    return state->snapshot.count();
  }

 private:
  const std::shared_ptr<const Snapshot>& searched() {
    if (!searched_) searched_ = collection_->snapshot();
    return searched_;
  }

  const Catalog& catalog_;
  const std::shared_ptr<Collection> collection_;
  MemoryBudget& memory_;
  const IsCancelled& is_cancelled_;
  std::shared_ptr<const Snapshot> searched_;
  MemoryBudget::Claim loan_;
};

class SingleServer final : public Backend {
 public:
  SingleServer(std::unique_ptr<Catalog> catalog, MemoryBudget* memory)
      : catalog_(std::move(catalog)), memory_(memory) {}

  absl::StatusOr<std::unique_ptr<Served>> Find(const std::string& name, Call& call) override {
    KNN_ASSIGN_OR_RETURN(std::shared_ptr<Collection> collection, catalog_->Find(name));
    return std::make_unique<Local>(catalog_.get(), std::move(collection), memory_, &call);
  }
  absl::StatusOr<std::vector<v1::Collection>> List(const std::string& first, size_t limit, Call& /*call*/) override {
    return catalog_->List(first, limit);
  }
  std::vector<v1::Collection> ListHeld() const override { return catalog_->List("", limits::kCollections); }

  absl::Status CheckFree(const std::string& name) const override { return catalog_->CheckFree(name); }
  absl::StatusOr<v1::Collection> Create(const std::string& name, Seed seed, Call& call) override {
    const bool is_bare = !seed.points && seed.fit.ByteSizeLong() == 0;
    return Describe(is_bare ? catalog_->Create(name, seed.spec)
                            : catalog_->Create(name, std::move(seed), call.is_cancelled));
  }
  absl::StatusOr<v1::Collection> Restore(const std::string& name, ByteSource backup, Call& call) override {
    return Describe(catalog_->Restore(name, backup, call.is_cancelled));
  }
  absl::Status Drop(const std::string& name, Call& /*call*/) override {
    KNN_RETURN_IF_ERROR(catalog_->Drop(name));
    ReleaseFreeMemory();
    return absl::OkStatus();
  }

  absl::Status SetAlias(const std::string& alias, const std::string& collection, Call& /*call*/) override {
    return catalog_->SetAlias(alias, collection);
  }
  absl::Status DeleteAlias(const std::string& alias, Call& /*call*/) override { return catalog_->DeleteAlias(alias); }

 private:
  static absl::StatusOr<v1::Collection> Describe(const absl::StatusOr<std::shared_ptr<Collection>>& made) {
    KNN_RETURN_IF_ERROR(made.status());
    return (*made)->Describe(/*in_full=*/true);
  }

  const std::unique_ptr<Catalog> catalog_;
  MemoryBudget* const memory_;
};

}  // namespace

std::unique_ptr<Backend> MakeSingleServer(std::unique_ptr<Catalog> catalog, MemoryBudget* memory) {
  return std::make_unique<SingleServer>(std::move(catalog), memory);
}

}  // namespace knn
