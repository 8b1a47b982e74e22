#include "server/services.h"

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

template <typename Response>
absl::Status Describe(Served& found, Response& response) {
  KNN_ASSIGN_OR_RETURN(*response.mutable_collection(), found.Describe());
  return absl::OkStatus();
}

class Collections final : public v1::CollectionService::Service {
 public:
  explicit Collections(Dispatcher dispatcher) : dispatcher_(dispatcher) {}

  grpc::Status CreateCollection(ServerContext* context, const v1::CreateCollectionRequest* request,
                                v1::CreateCollectionResponse* response) override {
    return dispatcher_.Run("CreateCollection", context, request->collection(), {Lane::kControl}, [&](Call& call) {
      KNN_ASSIGN_OR_RETURN(
          *response->mutable_collection(),
          dispatcher_.backend().Create(request->collection(), {.spec = request->spec(), .fit = request->fit()}, call));
      return absl::OkStatus();
    });
  }

  grpc::Status GetCollection(ServerContext* context, const v1::GetCollectionRequest* request,
                             v1::GetCollectionResponse* response) override {
    return dispatcher_.RunOn("GetCollection", context, request->collection(), {Lane::kControl},
                             [&](Served& found) { return Describe(found, *response); });
  }

  grpc::Status ListCollections(ServerContext* context, const v1::ListCollectionsRequest* request,
                               v1::ListCollectionsResponse* response) override {
    return dispatcher_.Run("ListCollections", context, "", {Lane::kControl}, [&](Call& call) {
      return knn::ListCollections(dispatcher_.backend(), *request, *response, call);
    });
  }

  grpc::Status UpdateCollection(ServerContext* context, const v1::UpdateCollectionRequest* request,
                                v1::UpdateCollectionResponse* response) override {
    return dispatcher_.RunOn("UpdateCollection", context, request->collection(), {Lane::kBuild}, [&](Served& found) {
      KNN_RETURN_IF_ERROR(found.Alter(*request));
      return Describe(found, *response);
    });
  }

  grpc::Status SetAlias(ServerContext* context, const v1::SetAliasRequest* request,
                        v1::SetAliasResponse* /*response*/) override {
    return dispatcher_.Run("SetAlias", context, request->collection(), {Lane::kControl}, [&](Call& call) {
      return dispatcher_.backend().SetAlias(request->alias(), request->collection(), call);
    });
  }

  grpc::Status DeleteAlias(ServerContext* context, const v1::DeleteAliasRequest* request,
                           v1::DeleteAliasResponse* /*response*/) override {
    return dispatcher_.Run("DeleteAlias", context, "", {Lane::kControl},
                           [&](Call& call) { return dispatcher_.backend().DeleteAlias(request->alias(), call); });
  }

  grpc::Status DeleteCollection(ServerContext* context, const v1::DeleteCollectionRequest* request,
                                v1::DeleteCollectionResponse* /*response*/) override {
    return dispatcher_.Run("DeleteCollection", context, request->collection(), {Lane::kControl},
                           [&](Call& call) { return dispatcher_.backend().Drop(request->collection(), call); });
  }

  grpc::Status WaitCollection(ServerContext* context, const v1::WaitCollectionRequest* request,
                              v1::WaitCollectionResponse* response) override {
    return dispatcher_.RunOn("WaitCollection", context, request->collection(), {Lane::kBuild}, [&](Served& found) {
      KNN_RETURN_IF_ERROR(found.Wait());
      return Describe(found, *response);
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
    return dispatcher_.RunOn("UpsertPoints", context, request->collection(), {Lane::kWrite, BytesToWrite(*request)},
                             [&](Served& found) { return found.Upsert(*request, *response); });
  }

  grpc::Status UpdatePoints(ServerContext* context, const v1::UpdatePointsRequest* request,
                            v1::UpdatePointsResponse* response) override {
    return dispatcher_.RunOn("UpdatePoints", context, request->collection(), {Lane::kWrite, BytesToWrite(*request)},
                             [&](Served& found) { return found.Update(*request, *response); });
  }

  grpc::Status GetPoints(ServerContext* context, const v1::GetPointsRequest* request,
                         v1::GetPointsResponse* response) override {
    return Dispatcher::Reply(dispatcher_.RunOn("GetPoints", context, request->collection(), {Lane::kQuery, kPageBytes},
                                               [&](Served& found) { return found.Get(*request, *response); }),
                             *response);
  }

  grpc::Status ListPoints(ServerContext* context, const v1::ListPointsRequest* request,
                          v1::ListPointsResponse* response) override {
    return Dispatcher::Reply(dispatcher_.RunOn("ListPoints", context, request->collection(), {Lane::kQuery, kPageBytes},
                                               [&](Served& found) { return found.List(*request, *response); }),
                             *response);
  }

  grpc::Status DeletePoints(ServerContext* context, const v1::DeletePointsRequest* request,
                            v1::DeletePointsResponse* response) override {
    return dispatcher_.RunOn("DeletePoints", context, request->collection(), {Lane::kControl},
                             [&](Served& found) { return found.Delete(*request, *response); });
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
    return dispatcher_.RunOn(
        method, context, request.collection(), [&](Served& found, const Call& call) -> absl::Status {
          const IsCancelled& is_cancelled = call.is_cancelled;
          NoteQuery();
          Admission& admission = dispatcher_.admission();
          const bool is_batch = IsBatch(request.query());
          const size_t held = is_batch ? BytesToHold(request) : 0;
          // A refit may have to wait for a long build, so it takes no turn from the queries of other collections.
          if (found.must_refit_for_queries()) {
            KNN_ASSIGN_OR_RETURN(const Admission::Pass pass, admission.Admit(Lane::kBuild, held, is_cancelled));
            KNN_RETURN_IF_ERROR(found.RefitForQueries());
          }
          KNN_ASSIGN_OR_RETURN(const Admission::Pass pass,
                               admission.Admit(is_batch ? Lane::kBatch : Lane::kQuery, held, is_cancelled));
          const absl::StatusOr<QueryWork> work = Answer(found, request, response, is_cancelled);
          if (work.ok()) dispatcher_.telemetry().OnQueries(found.name(), *work);
          return work.status();
        });
  }

  template <typename Request, typename Response>
  grpc::Status Serve(std::string_view method, ServerContext* context, Stream<Response>& stream, SeatTable::Seat& seat) {
    for (grpc::ByteBuffer bytes; seat.Read(stream, &bytes);) {
      Request message;
      if (!grpc::SerializationTraits<Request>::Deserialize(&bytes, &message).ok()) {
        return dispatcher_.Run(method, context, "",
                               [](Call&) { return Invalid("a message could not be parsed; is all its text UTF-8?"); });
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

std::vector<std::shared_ptr<grpc::Service>> MakeServices(Dispatcher dispatcher, cluster::Cluster* cluster) {
  return {std::make_shared<Collections>(dispatcher), std::make_shared<PointCalls>(dispatcher),
          std::make_shared<Queries>(dispatcher),     MakeBackupService(dispatcher),
          MakeLearningService(dispatcher),           MakeClusterService(dispatcher, cluster)};
}

}  // namespace knn
