#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "core/collection/catalog.h"
#include "core/search/search.h"
#include "core/store/memory_store.h"
#include "tests/support/messages.h"
#include "tests/support/oracle.h"

namespace knn::testing {

// Every point, in id order.
std::vector<v1::Point> DumpOf(const Snapshot& snapshot);

// One collection on a store in memory. By default it builds only when told to.
class Rig {
 public:
  explicit Rig(const v1::CollectionSpec& spec, const CollectionOptions& options = {.background = false});

  Collection& collection() { return *collection_; }
  Catalog& catalog() { return *catalog_; }
  MemoryStore& store() { return store_; }
  void Restart(const std::function<void()>& while_stopped = nullptr);
  // Expects the oldest segment to come back from the cache, and the queries to get the same answers from it.
  void ExpectToSurviveARestart(const std::vector<v1::Point>& queries);

  absl::StatusOr<v1::UpsertPointsResponse> TryUpsert(const v1::UpsertPointsRequest& request);
  v1::UpsertPointsResponse Upsert(const std::vector<v1::Point>& points, const std::string& request_id = "");
  size_t Delete(const std::vector<std::string>& ids);
  absl::Status TryAlter(const std::string& settings) { return collection_->Alter(Text{settings}); }
  void Settle() { Must(collection_->Wait()); }

  // As a query would, in one batch.
  std::vector<std::vector<Hit>> Search(const std::vector<v1::Point>& queries, const SearchOptions& options,
                                       const std::optional<v1::Filter>& filter = std::nullopt);
  std::vector<Hit> Search(const v1::Point& query, size_t k) { return Search(std::vector{query}, {.k = k})[0]; }
  // By the last search.
  uint64_t distances_computed() const { return distances_computed_; }
  uint64_t rows_refined() const { return rows_refined_; }

  std::vector<v1::Point> Dump() const { return DumpOf(*collection_->snapshot()); }

 private:
  CollectionOptions options_;
  MemoryStore store_;
  Observer observer_;
  std::unique_ptr<Catalog> catalog_;
  std::shared_ptr<Collection> collection_;
  std::atomic<uint64_t> distances_computed_ = 0;
  std::atomic<uint64_t> rows_refined_ = 0;
};

v1::UpsertPointsRequest UpsertOf(const std::vector<v1::Point>& points, const std::string& request_id = "");

}  // namespace knn::testing
