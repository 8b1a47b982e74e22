// What the services see of the collections, whether one server holds them or a cluster.
#pragma once

#include <chrono>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "core/collection/backup_file.h"
#include "core/collection/seed.h"
#include "core/collection/state.h"
#include "core/parallel/cancellation.h"
#include "knn/v1/collection_service.pb.h"
#include "knn/v1/point_service.pb.h"
#include "server/question.h"

namespace knn {

// One call, or one message of a stream.
struct Call {
  IsCancelled is_cancelled;
  std::chrono::system_clock::time_point deadline;
  std::string_view token;      // The caller's write token.
  std::string new_token = {};  // What it gets back.
};

// A collection as one call uses it. The members are as Collection's. It must not outlive the call.
class Served : public Searcher {
 public:
  virtual const std::string& name() const = 0;

  // In full, with its aliases.
  virtual absl::StatusOr<v1::Collection> Describe() = 0;
  virtual absl::Status Alter(const v1::UpdateCollectionRequest& request) = 0;
  virtual absl::Status ReplaceFit(const Schema& made_under, const v1::Fit& fit) = 0;
  virtual absl::Status Wait() = 0;

  virtual absl::Status Upsert(const v1::UpsertPointsRequest& request, v1::UpsertPointsResponse& response) = 0;
  virtual absl::Status Update(const v1::UpdatePointsRequest& request, v1::UpdatePointsResponse& response) = 0;
  virtual absl::StatusOr<size_t> UpdateUnlabeled(const v1::UpdatePointsRequest& request) = 0;
  virtual absl::Status Delete(const v1::DeletePointsRequest& request, v1::DeletePointsResponse& response) = 0;

  virtual absl::Status Get(const v1::GetPointsRequest& request, v1::GetPointsResponse& response) = 0;
  virtual absl::Status List(const v1::ListPointsRequest& request, v1::ListPointsResponse& response) = 0;

  virtual bool must_refit_for_queries() const = 0;
  virtual absl::Status RefitForQueries() = 0;

  // All the points in this process's memory. If `fitted`, the fit has seen the writes before the call.
  virtual absl::StatusOr<std::shared_ptr<const State>> Whole(bool fitted) = 0;
  // Returns the number of points in it.
  virtual absl::StatusOr<uint64_t> Backup(ByteSink sink) = 0;
};

// The members are as Catalog's, and those that make a collection describe it. Thread-safe.
class Backend {
 public:
  virtual ~Backend() = default;

  virtual absl::StatusOr<std::unique_ptr<Served>> Find(const std::string& name, Call& call) = 0;
  virtual absl::StatusOr<std::vector<v1::Collection>> List(const std::string& first, size_t limit, Call& call) = 0;
  // Brief descriptions of just what this process holds.
  virtual std::vector<v1::Collection> ListHeld() const = 0;

  virtual absl::Status CheckFree(const std::string& name) const = 0;
  virtual absl::StatusOr<v1::Collection> Create(const std::string& name, Seed seed, Call& call) = 0;
  virtual absl::StatusOr<v1::Collection> Restore(const std::string& name, ByteSource backup, Call& call) = 0;
  virtual absl::Status Drop(const std::string& name, Call& call) = 0;

  virtual absl::Status SetAlias(const std::string& alias, const std::string& collection, Call& call) = 0;
  virtual absl::Status DeleteAlias(const std::string& alias, Call& call) = 0;
};

}  // namespace knn
