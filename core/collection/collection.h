#pragma once

#include <memory>
#include <optional>
#include <string>

#include "core/collection/builder.h"
#include "core/collection/journal.h"
#include "core/collection/workshop.h"
#include "knn/v1/collection_service.pb.h"
#include "knn/v1/point_service.pb.h"

namespace knn {

// A named set of points that can be written and read. An acknowledged write is on disk, and in every snapshot taken
// after it. Thread-safe.
class Collection {
 public:
  // The observer must outlive the collection. `stored` is as for Journal::Open.
  static absl::StatusOr<std::shared_ptr<Collection>> Open(const std::string& name, std::unique_ptr<Database> database,
                                                          const CollectionOptions& options, Observer* observer,
                                                          std::optional<State> stored = std::nullopt);

  Collection(std::string name, std::unique_ptr<Journal> journal, const CollectionOptions& options);
  // Stops any build, and caches the indexes.
  ~Collection();

  const std::string& name() const { return name_; }

  absl::Status Upsert(const v1::UpsertPointsRequest& request, v1::UpsertPointsResponse& response,
                      const IsCancelled& is_cancelled = nullptr);
  absl::Status Update(const v1::UpdatePointsRequest& request, v1::UpdatePointsResponse& response,
                      const IsCancelled& is_cancelled = nullptr);
  // Updates only the points that are there and have no label, and returns their number.
  absl::StatusOr<size_t> UpdateUnlabeled(const v1::UpdatePointsRequest& request,
                                         const IsCancelled& is_cancelled = nullptr);
  absl::Status Delete(const v1::DeletePointsRequest& request, v1::DeletePointsResponse& response);

  // Returns once the new settings are stored and in use. Cancelled before that, it changes nothing.
  absl::Status Alter(const v1::UpdateCollectionRequest& request, const IsCancelled& is_cancelled = nullptr);
  // The same for a fit with a projection, which was made under that schema, or an empty one to have none.
  absl::Status ReplaceFit(const Schema& made_under, const v1::Fit& fit, const IsCancelled& is_cancelled = nullptr);

  // For a replica of a cluster's shard, as in Journal and Workshop.
  absl::StatusOr<Journal::Outcomes> Follow(std::vector<Write> writes, const store::v1::LogPlace& place,
                                           const IsCancelled& is_cancelled);
  absl::Status Adopt(const std::shared_ptr<const Schema>& schema, const v1::Fit& fit, const store::v1::LogPlace& place,
                     const IsCancelled& is_cancelled);
  absl::Status Rehearse(Write write) { return journal_->Rehearse(std::move(write)); }
  absl::Status Admit(const Write& write) { return workshop_.Admit(write); }
  absl::Status Admit(const std::shared_ptr<const Schema>& schema, const v1::Fit& fit) {
    return workshop_.Admit(schema, fit);
  }
  absl::StatusOr<std::shared_ptr<const State>> StateWithReceipts(Batch& receipts) {
    return journal_->StateWithReceipts(receipts);
  }

  // Everything about it at one moment, between two writes. Never waits.
  std::shared_ptr<const State> state() const { return journal_->state(); }
  // The points as they are now. Never waits.
  std::shared_ptr<const Snapshot> snapshot() const;
  // A collection that is small, or was at its last fit, is refitted before a query if it has changed.
  bool must_refit_for_queries() const { return state()->must_refit_for_queries(options_); }
  absl::Status RefitForQueries(const IsCancelled& is_cancelled);

  // Returns once the writes acknowledged before the call have settled.
  absl::Status Wait(const IsCancelled& is_cancelled = nullptr);
  // Runs the build that is due, or that a query would make due, on the calling thread.
  void Maintain();

  // With `in_full`, the index's report, the spec and the fit too.
  v1::Collection Describe(bool in_full) const;
  // With the report alone, as a cluster keeps its shards' spec and fit itself.
  v1::Collection DescribeShard() const;

  // Lets go of the database. Reads go on, builds stop, and writes fail with NOT_FOUND.
  void Close() { journal_->Close(); }

 private:
  template <typename Request>
  absl::StatusOr<store::v1::Receipt> Commit(const Request& request, const IsCancelled& is_cancelled,
                                            bool only_unlabeled = false);

  const std::string name_;
  const CollectionOptions options_;
  const std::unique_ptr<Journal> journal_;
  Workshop workshop_;
  std::optional<Builder> builder_;
};

}  // namespace knn
