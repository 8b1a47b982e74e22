#include "server/services.h"

#include "core/data/allocator.h"
#include "core/data/status.h"
#include "core/parallel/spare_core.h"
#include "knn/v1/collection_service.grpc.pb.h"
#include "knn/v1/features.h"
#include "knn/v1/limits.h"
#include "knn/v1/point_service.grpc.pb.h"
#include "knn/v1/query_service.grpc.pb.h"
#include "server/answers.h"
#include "server/appetite.h"
#include "server/backup_service.h"
#include "server/dispatcher.h"
#include "server/learning_service.h"
#include "server/pages.h"

namespace knn {
namespace {

using grpc::ServerContext;

// A usual page of points. The largest takes more, but only for a moment.
constexpr size_t kPageBytes = size_t{1} << 20;

class Collections final : public v1::CollectionService::Service {
 public:
  explicit Collections(Dispatcher dispatcher) : dispatcher_(dispatcher) {}

  grpc::Status CreateCollection(ServerContext* context, const v1::CreateCollectionRequest* request,
                                v1::CreateCollectionResponse* response) override {
    return dispatcher_.Call(
        "CreateCollection", context, request->collection(), {Lane::kControl}, [&](const IsCancelled&) {
          Catalog& catalog = dispatcher_.catalog();
          const auto created = request->has_fit() ? catalog.Create(request->collection(),
                                                                   Seed{.spec = request->spec(), .fit = request->fit()})
                                                  : catalog.Create(request->collection(), request->spec());
          if (created.ok()) *response->mutable_collection() = (*created)->Describe(/*in_full=*/true);
          return created.status();
        });
  }

  grpc::Status GetCollection(ServerContext* context, const v1::GetCollectionRequest* request,
                             v1::GetCollectionResponse* response) override {
    return dispatcher_.CallOn("GetCollection", context, request->collection(), {Lane::kControl},
                              [&](Collection& found, const IsCancelled&) {
                                *response->mutable_collection() = dispatcher_.catalog().Describe(found);
                                return absl::OkStatus();
                              });
  }

  grpc::Status ListCollections(ServerContext* context, const v1::ListCollectionsRequest* request,
                               v1::ListCollectionsResponse* response) override {
    return dispatcher_.Call("ListCollections", context, "", {Lane::kControl}, [&](const IsCancelled&) {
      return knn::ListCollections(dispatcher_.catalog(), *request, *response);
    });
  }

  grpc::Status UpdateCollection(ServerContext* context, const v1::UpdateCollectionRequest* request,
                                v1::UpdateCollectionResponse* response) override {
    return dispatcher_.CallOn("UpdateCollection", context, request->collection(), {Lane::kBuild},
                              [&](Collection& found, const IsCancelled& is_cancelled) {
                                KNN_RETURN_IF_ERROR(found.Alter(*request, is_cancelled));
                                *response->mutable_collection() = dispatcher_.catalog().Describe(found);
                                return absl::OkStatus();
                              });
  }

  grpc::Status SetAlias(ServerContext* context, const v1::SetAliasRequest* request,
                        v1::SetAliasResponse* /*response*/) override {
    return dispatcher_.Call("SetAlias", context, request->collection(), {Lane::kControl}, [&](const IsCancelled&) {
      return dispatcher_.catalog().SetAlias(request->alias(), request->collection());
    });
  }

  grpc::Status DeleteAlias(ServerContext* context, const v1::DeleteAliasRequest* request,
                           v1::DeleteAliasResponse* /*response*/) override {
    return dispatcher_.Call("DeleteAlias", context, "", {Lane::kControl},
                            [&](const IsCancelled&) { return dispatcher_.catalog().DeleteAlias(request->alias()); });
  }

  grpc::Status DeleteCollection(ServerContext* context, const v1::DeleteCollectionRequest* request,
                                v1::DeleteCollectionResponse* /*response*/) override {
    return dispatcher_.Call("DeleteCollection", context, request->collection(), {Lane::kControl},
                            [&](const IsCancelled&) {
                              KNN_RETURN_IF_ERROR(dispatcher_.catalog().Drop(request->collection()));
                              ReleaseFreeMemory();
                              return absl::OkStatus();
                            });
  }

  grpc::Status WaitCollection(ServerContext* context, const v1::WaitCollectionRequest* request,
                              v1::WaitCollectionResponse* response) override {
    return dispatcher_.CallOn("WaitCollection", context, request->collection(), {Lane::kBuild},
                              [&](Collection& found, const IsCancelled& is_cancelled) {
                                KNN_RETURN_IF_ERROR(found.Wait(is_cancelled));
                                *response->mutable_collection() = dispatcher_.catalog().Describe(found);
                                return absl::OkStatus();
                              });
  }

 private:
  Dispatcher dispatcher_;
};

class PointCalls final : public v1::PointService::Service {
 public:
  explicit PointCalls(Dispatcher dispatcher) : dispatcher_(dispatcher) {}

  grpc::Status UpsertPoints(ServerContext* context, const v1::UpsertPointsRequest* request,
                            v1::UpsertPointsResponse* response) override {
    return dispatcher_.CallOn("UpsertPoints", context, request->collection(), {Lane::kWrite, BytesToWrite(*request)},
                              [&](Collection& found, const IsCancelled& is_cancelled) {
                                return found.Upsert(*request, *response, is_cancelled);
                              });
  }

  grpc::Status UpdatePoints(ServerContext* context, const v1::UpdatePointsRequest* request,
                            v1::UpdatePointsResponse* response) override {
    return dispatcher_.CallOn("UpdatePoints", context, request->collection(), {Lane::kWrite, BytesToWrite(*request)},
                              [&](Collection& found, const IsCancelled& is_cancelled) {
                                return found.Update(*request, *response, is_cancelled);
                              });
  }

  grpc::Status GetPoints(ServerContext* context, const v1::GetPointsRequest* request,
                         v1::GetPointsResponse* response) override {
    const grpc::Status status = dispatcher_.CallOn(
        "GetPoints", context, request->collection(), {Lane::kQuery, kPageBytes},
        [&](Collection& found, const IsCancelled&) { return knn::GetPoints(*found.snapshot(), *request, *response); });
    return Dispatcher::Reply(status, *response);
  }

  grpc::Status ListPoints(ServerContext* context, const v1::ListPointsRequest* request,
                          v1::ListPointsResponse* response) override {
    const grpc::Status status = dispatcher_.CallOn(
        "ListPoints", context, request->collection(), {Lane::kQuery, kPageBytes},
        [&](Collection& found, const IsCancelled&) { return knn::ListPoints(*found.snapshot(), *request, *response); });
    return Dispatcher::Reply(status, *response);
  }

  grpc::Status DeletePoints(ServerContext* context, const v1::DeletePointsRequest* request,
                            v1::DeletePointsResponse* response) override {
    return dispatcher_.CallOn("DeletePoints", context, request->collection(), {Lane::kControl},
                              [&](Collection& found, const IsCancelled&) { return found.Delete(*request, *response); });
  }

 private:
  Dispatcher dispatcher_;
};

class Queries final : public v1::QueryService::Service {
 public:
  explicit Queries(Dispatcher dispatcher) : dispatcher_(dispatcher) {
    AddStream<v1::SearchStreamRequest, v1::SearchStreamResponse>("SearchStream");
    AddStream<v1::ClassifyStreamRequest, v1::ClassifyStreamResponse>("ClassifyStream");
    AddStream<v1::RegressStreamRequest, v1::RegressStreamResponse>("RegressStream");
  }

  grpc::Status Search(ServerContext* context, const v1::SearchRequest* request, v1::SearchResponse* response) override {
    return Dispatcher::Reply(Ask("Search", context, *request, *response), *response);
  }
  grpc::Status Classify(ServerContext* context, const v1::ClassifyRequest* request,
                        v1::ClassifyResponse* response) override {
    return Dispatcher::Reply(Ask("Classify", context, *request, *response), *response);
  }
  grpc::Status Regress(ServerContext* context, const v1::RegressRequest* request,
                       v1::RegressResponse* response) override {
    return Dispatcher::Reply(Ask("Regress", context, *request, *response), *response);
  }

 private:
  template <typename Response>
  using Stream = grpc::ServerReaderWriter<Response, grpc::ByteBuffer>;

  // gRPC's own handler would report a message that it cannot parse as the end of the stream, so this one reads bytes.
  template <typename Request, typename Response>
  void AddStream(const char* method) {
    const auto serve = [method](Queries* self, ServerContext* context, Stream<Response>* stream) {
      return self->dispatcher_.Stream(
          method, context, [&](SeatTable::Seat& seat) { return self->Serve<Request>(method, context, *stream, seat); });
    };
    MarkMethodStreamed(
        Request::descriptor()->file()->FindServiceByName("QueryService")->FindMethodByName(method)->index(),
        new grpc::internal::BidiStreamingHandler<Queries, grpc::ByteBuffer, Response>(serve, this));
  }

  template <typename Request, typename Response>
  grpc::Status Ask(std::string_view method, ServerContext* context, const Request& request, Response& response) {
    return dispatcher_.CallOn(
        method, context, request.collection(), [&](Collection& found, const IsCancelled& is_cancelled) -> absl::Status {
          NoteQuery();
          Admission& admission = dispatcher_.admission();
          const bool is_batch = IsBatch(request.query());
          const size_t held = is_batch ? BytesToHold(request) : 0;
          // A refit may have to wait for a long build, so it takes no turn from the queries of other collections.
          if (found.must_refit_for_queries()) {
            KNN_ASSIGN_OR_RETURN(const Admission::Pass pass, admission.Admit(Lane::kBuild, held, is_cancelled));
            KNN_RETURN_IF_ERROR(found.RefitForQueries(is_cancelled));
          }
          KNN_ASSIGN_OR_RETURN(const Admission::Pass pass,
                               admission.Admit(is_batch ? Lane::kBatch : Lane::kQuery, held, is_cancelled));
          const std::shared_ptr<const Snapshot> snapshot = found.snapshot();
          const size_t k = request.k() > 0        ? request.k()
                           : request.has_radius() ? limits::kMaxK
                                                  : snapshot->schema().spec().default_k();
          KNN_ASSIGN_OR_RETURN(
              const MemoryBudget::Claim memory,
              admission.memory().Borrow(BytesToAnswer(*snapshot, request.query(), k, request.has_filter())));
          const absl::StatusOr<QueryWork> work = Answer(*snapshot, request, response, is_cancelled);
          if (work.ok()) dispatcher_.telemetry().OnQueries(found.name(), *work);
          return work.status();
        });
  }

  template <typename Request, typename Response>
  grpc::Status Serve(std::string_view method, ServerContext* context, Stream<Response>& stream, SeatTable::Seat& seat) {
    for (grpc::ByteBuffer bytes; seat.Read(stream, &bytes);) {
      Request message;
      if (!grpc::SerializationTraits<Request>::Deserialize(&bytes, &message).ok()) {
        return dispatcher_.Call(method, context, "", [](const IsCancelled&) {
          return Invalid("a message could not be parsed; is all its text UTF-8?");
        });
      }
      Response reply;
      if (grpc::Status status = Ask(method, context, message.request(), *reply.mutable_response()); !status.ok()) {
        return status;
      }
      if (!seat.Write(stream, reply)) break;
    }
    return grpc::Status::OK;
  }

  Dispatcher dispatcher_;
};

}  // namespace

std::vector<std::shared_ptr<grpc::Service>> MakeServices(const ApiKeys* keys, Catalog* catalog, Telemetry* telemetry,
                                                         Admission* admission) {
  const Dispatcher dispatcher(keys, catalog, telemetry, admission);
  return {std::make_shared<Collections>(dispatcher), std::make_shared<PointCalls>(dispatcher),
          std::make_shared<Queries>(dispatcher), MakeBackupService(dispatcher), MakeLearningService(dispatcher)};
}

}  // namespace knn
