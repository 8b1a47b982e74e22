#pragma once

#include <grpcpp/create_channel.h>

#include "knn/v1/collection_service.grpc.pb.h"
#include "knn/v1/point_service.grpc.pb.h"
#include "knn/v1/query_service.grpc.pb.h"
#include "tests/server/fixture.h"

namespace knn::testing {

inline absl::Status ToStatus(const grpc::Status& status) {
  return {static_cast<absl::StatusCode>(status.error_code()), status.error_message()};
}

inline std::shared_ptr<grpc::Channel> ConnectTo(const std::string& address) {
  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  return grpc::CreateCustomChannel(address, grpc::InsecureChannelCredentials(), arguments);
}

// Also calls the server through bare generated stubs.
class StubFixture : public ServerFixture {
 protected:
  using ServerFixture::ServerFixture;

  std::shared_ptr<grpc::Channel> Connect() const { return ConnectTo(server_.address()); }

  template <typename Stub, typename Request, typename Response>
  absl::StatusOr<Response> Call(grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&, Response*),
                                const std::type_identity_t<Request>& request) {
    grpc::ClientContext context;
    Response response;
    const absl::Status status = ToStatus((Stub(channel_).*method)(&context, request, &response));
    return status.ok() ? absl::StatusOr<Response>(response) : status;
  }

  using Collections = v1::CollectionService::Stub;
  using Points = v1::PointService::Stub;
  using Queries = v1::QueryService::Stub;

  std::shared_ptr<grpc::Channel> channel_ = Connect();
};

}  // namespace knn::testing
