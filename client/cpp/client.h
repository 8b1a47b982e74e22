#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "client/cpp/options.h"
#include "knn/v1/backup_service.pb.h"
#include "knn/v1/cluster_service.pb.h"
#include "knn/v1/collection_service.pb.h"
#include "knn/v1/learning_service.pb.h"
#include "knn/v1/point_service.pb.h"
#include "knn/v1/query_service.pb.h"

namespace knn::client {

class Duplex;
class Transport;

// Fills in the next batch of queries, of any size, and returns true; or returns false at the end.
using QuerySource = std::function<absl::StatusOr<bool>(v1::Features* batch)>;

// Takes the reply to some consecutive queries. `first_query` counts from the start of the source.
template <typename Response>
using ReplySink = std::function<absl::Status(size_t first_query, const Response& reply)>;

// Takes the next bytes of a backup.
using BackupSink = std::function<absl::Status(std::string_view bytes)>;

// Puts the next bytes of a backup at the start of `buffer` and returns their number, which is 0 only at the end.
using BackupSource = std::function<absl::StatusOr<size_t>(std::span<char> buffer)>;

// Hears how far a learning call has come.
using ProgressSink = std::function<absl::Status(const v1::JobProgress& progress)>;

// Takes the next predicted labels.
using LabelSink = std::function<absl::Status(const v1::PredictedLabels& predictions)>;

// An open stream of queries, which saves the cost of starting a call for each. It is retried only if there are
// several servers, and it ends at the first error, which every later Ask returns. Not thread-safe.
template <typename Request, typename Response>
class QueryStream {
 public:
  QueryStream(QueryStream&&) noexcept;
  QueryStream& operator=(QueryStream&&) noexcept;
  ~QueryStream();

  // Answers one query or a batch of any size. A stream that ends without a reply is an error.
  absl::StatusOr<Response> Ask(Request request);

 private:
  friend class Client;
  explicit QueryStream(std::shared_ptr<const Transport> transport);

  std::shared_ptr<const Transport> transport_;
  std::unique_ptr<Duplex> duplex_;
};

using SearchStream = QueryStream<v1::SearchRequest, v1::SearchResponse>;
using ClassifyStream = QueryStream<v1::ClassifyRequest, v1::ClassifyResponse>;
using RegressStream = QueryStream<v1::RegressRequest, v1::RegressResponse>;

// A blocking client of one server or one cluster. Thread-safe; copies share the write token and the connections,
// which open when they are first used.
//
// A call may be of any size: it is split into requests within the API's limits, and their replies are joined. Text that
// is not UTF-8 is refused before anything is sent.
class Client {
 public:
  explicit Client(Options options = {});

  // With a fit, as another collection of the same settings has it, the new one keeps that, frozen.
  absl::StatusOr<v1::Collection> CreateCollection(const std::string& name, const v1::CollectionSpec& spec,
                                                  const std::optional<v1::Fit>& fit = std::nullopt) const;
  absl::StatusOr<v1::Collection> GetCollection(const std::string& name) const;
  // Every collection, in the order of their names.
  absl::StatusOr<std::vector<v1::Collection>> ListCollections() const;
  // Returns once the new settings are in use, which can take as long as a rebuild.
  absl::StatusOr<v1::Collection> UpdateCollection(const v1::UpdateCollectionRequest& request) const;
  // Takes the collection's own name. Every other call also takes an alias.
  absl::Status DeleteCollection(const std::string& name) const;
  // Returns once the writes acknowledged so far are in the fit and the index.
  absl::StatusOr<v1::Collection> WaitCollection(const std::string& name) const;
  // Gives a collection a second name, or moves that name to it in one step.
  absl::Status SetAlias(const std::string& alias, const std::string& collection) const;
  absl::Status DeleteAlias(const std::string& alias) const;

  // Streams a backup of a live collection. Unless this succeeds, what the sink took is not a whole backup. In this call
  // and the next, the callback runs on the calling thread and its error ends the call, and the timeout is for each
  // message. Neither is retried.
  absl::StatusOr<v1::BackupSummary> BackupCollection(const std::string& name, const BackupSink& sink) const;
  // Makes a new collection from a backup, whole or not at all. The reply waits for the index to be built.
  absl::StatusOr<v1::Collection> RestoreCollection(const std::string& name, const BackupSource& source) const;

  // Stores points in order. Each request is all or nothing, so a call that was split can fail with its first points
  // stored; the error says how many. To repeat a call safely, give it a `request_id` from NewRequestId.
  absl::StatusOr<v1::UpsertPointsResponse> UpsertPoints(v1::UpsertPointsRequest request) const;
  // The same with dense vectors, one after another, in place of the request's features. It copies only a part at a
  // time.
  absl::StatusOr<v1::UpsertPointsResponse> UpsertPoints(v1::UpsertPointsRequest request, std::span<const float> vectors,
                                                        size_t dimensions) const;
  // Applies updates in order, and returns the number of distinct points. It fails and is repeated as UpsertPoints is.
  absl::StatusOr<uint64_t> UpdatePoints(v1::UpdatePointsRequest request) const;
  // Looks up every id: the reply's `remaining_count` is 0.
  absl::StatusOr<v1::GetPointsResponse> GetPoints(const std::string& collection,
                                                  std::span<const std::string> ids) const;
  // Visits every point, or those that pass `filter`, in the byte order of the ids. Stops at the visitor's first error,
  // and returns it. The visitor runs on the calling thread, while the next page is fetched.
  absl::Status ListPoints(const std::string& collection, const std::function<absl::Status(const v1::Point&)>& visit,
                          const std::optional<v1::Filter>& filter = std::nullopt) const;
  // These return the number of points deleted. Repeated with one `request_id`, they spare what was stored meanwhile.
  absl::StatusOr<uint64_t> DeletePoints(const std::string& collection, std::span<const std::string> ids,
                                        const std::string& request_id = "") const;
  absl::StatusOr<uint64_t> DeleteMatchingPoints(const std::string& collection, const v1::Filter& filter,
                                                const std::string& request_id = "") const;
  absl::StatusOr<uint64_t> DeleteAllPoints(const std::string& collection, const std::string& request_id = "") const;

  // One query or a batch. If the server refits between the parts of a batch, the reply names the oldest fit.
  absl::StatusOr<v1::SearchResponse> Search(v1::SearchRequest request) const;
  absl::StatusOr<v1::ClassifyResponse> Classify(v1::ClassifyRequest request) const;
  absl::StatusOr<v1::RegressResponse> Regress(v1::RegressRequest request) const;

  // Any number of queries in bounded memory. `settings` is a request without a query. The source and the sink run on
  // the calling thread, in order, while the server works on other batches. An error from either ends the call.
  absl::Status Search(const v1::SearchRequest& settings, const QuerySource& source,
                      const ReplySink<v1::SearchResponse>& sink) const;
  absl::Status Classify(const v1::ClassifyRequest& settings, const QuerySource& source,
                        const ReplySink<v1::ClassifyResponse>& sink) const;
  absl::Status Regress(const v1::RegressRequest& settings, const QuerySource& source,
                       const ReplySink<v1::RegressResponse>& sink) const;

  // The learning calls. Their callbacks run on the calling thread, and an error from one cancels the call and is
  // returned. The timeout is for each message, and none is retried.
  absl::StatusOr<v1::Evaluation> Evaluate(const v1::EvaluateRequest& request,
                                          const ProgressSink& watch = nullptr) const;
  absl::StatusOr<v1::Tuning> Tune(const v1::TuneRequest& request, const ProgressSink& watch = nullptr) const;
  absl::StatusOr<v1::Resampling> Condense(const v1::CondenseRequest& request,
                                          const ProgressSink& watch = nullptr) const;
  absl::StatusOr<v1::Resampling> Edit(const v1::EditRequest& request, const ProgressSink& watch = nullptr) const;
  absl::StatusOr<v1::Resampling> Balance(const v1::BalanceRequest& request, const ProgressSink& watch = nullptr) const;
  absl::StatusOr<v1::ProjectionReport> FitProjection(const v1::FitProjectionRequest& request,
                                                     const ProgressSink& watch = nullptr) const;
  absl::StatusOr<v1::Diagnosis> Diagnose(const v1::DiagnoseRequest& request, const ProgressSink& watch = nullptr) const;
  absl::StatusOr<v1::LabelFilling> FillLabels(const v1::FillLabelsRequest& request, const LabelSink& sink,
                                              const ProgressSink& watch = nullptr) const;
  absl::StatusOr<v1::BoundaryMap> MapBoundary(const v1::MapBoundaryRequest& request,
                                              const ProgressSink& watch = nullptr) const;

  // The nodes, and the replicas of one collection or of all.
  absl::StatusOr<v1::GetClusterResponse> GetCluster(const std::string& collection = "") const;
  // Returns once the move is complete. One that was cut short is completed by asking again.
  absl::Status MoveShard(const v1::MoveShardRequest& request) const;
  // Forgets a node that is down for good.
  absl::Status RemoveNode(const std::string& node) const;

  // Stands for this client's writes to a cluster, and for the tokens added to it. Empty with a single server.
  std::string Token() const;
  // Makes later calls see the writes that another client's token stands for.
  absl::Status AddToken(std::string_view token) const;

  // A stream connects at its first Ask, and may outlive the client.
  SearchStream OpenSearchStream() const { return SearchStream(transport_); }
  ClassifyStream OpenClassifyStream() const { return ClassifyStream(transport_); }
  RegressStream OpenRegressStream() const { return RegressStream(transport_); }

 private:
  std::shared_ptr<const Transport> transport_;
};

// 32 random hexadecimal digits.
std::string NewRequestId();

}  // namespace knn::client
