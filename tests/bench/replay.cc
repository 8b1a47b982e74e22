// replay grpc|client ADDRESS REQUESTS REPLIES
//
// Makes the calls in a file, through bare gRPC or through the C++ client, and prints the seconds that they took. Each
// file holds google.protobuf.Any messages, each after its length.
#include <google/protobuf/any.pb.h>
#include <google/protobuf/io/zero_copy_stream_impl.h>
#include <google/protobuf/util/delimited_message_util.h>
#include <grpcpp/grpcpp.h>
#include <grpcpp/impl/client_unary_call.h>
#include <grpcpp/support/sync_stream.h>

#include <fstream>
#include <iostream>
#include <stdexcept>

#include "absl/strings/str_cat.h"
#include "absl/synchronization/mutex.h"
#include "client/cpp/client.h"
#include "tests/bench/driver.h"

namespace knn::bench {
namespace {

namespace pb = google::protobuf;
using client::Client;
using grpc::ByteBuffer;
using grpc::internal::RpcMethod;

struct Outcome {
  double seconds = 0;
  std::vector<pb::Any> replies;
};

void Must(const absl::Status& status) {
  if (!status.ok()) throw std::runtime_error(status.ToString());
}

void Must(const grpc::Status& status) {
  if (!status.ok()) throw std::runtime_error(status.error_message());
}

// Under the API's lint rules, each method has a request of its own.
const pb::MethodDescriptor& MethodOf(const pb::Any& request) {
  const std::string name = request.type_url().substr(request.type_url().rfind('/') + 1);
  const pb::Descriptor* type = pb::DescriptorPool::generated_pool()->FindMessageTypeByName(name);
  return *type->file()->service(0)->FindMethodByName(type->name().substr(0, type->name().rfind("Request")));
}

// Sends bytes and keeps bytes, so that no client's work is timed.
class BareCaller {
 public:
  explicit BareCaller(const std::string& address) {
    grpc::ChannelArguments arguments;
    arguments.SetMaxReceiveMessageSize(-1);
    arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
    arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
    channel_ = grpc::CreateCustomChannel(address, grpc::InsecureChannelCredentials(), arguments);
    channel_->WaitForConnected(std::chrono::system_clock::now() + std::chrono::seconds(5));
  }

  // The requests are of one method. If that takes a stream, they share one.
  void Call(std::span<const pb::Any> requests, Outcome& outcome) const {
    const pb::MethodDescriptor& method = MethodOf(requests[0]);
    const std::string path = absl::StrCat("/", method.service()->full_name(), "/", method.name());
    std::vector<ByteBuffer> sent, received;
    for (const pb::Any& request : requests) {
      const grpc::Slice bytes(request.value());
      sent.emplace_back(&bytes, 1);
    }
    outcome.seconds += Seconds([&] {
      if (method.client_streaming()) return Stream(path, sent, method.server_streaming(), received);
      for (const ByteBuffer& request : sent) {
        if (method.server_streaming()) {
          Stream(path, {&request, 1}, /*takes_turns=*/false, received);
        } else {
          grpc::ClientContext context;
          Must(grpc::internal::BlockingUnaryCall(channel_.get(), RpcMethod(path.c_str(), RpcMethod::NORMAL_RPC),
                                                 &context, request, &received.emplace_back()));
        }
      }
    });
    for (const ByteBuffer& reply : received) {
      grpc::Slice bytes;
      Must(reply.DumpToSingleSlice(&bytes));
      outcome.replies.emplace_back().set_type_url("/" + method.output_type()->full_name());
      outcome.replies.back().set_value(bytes.begin(), bytes.size());
    }
  }

 private:
  void Stream(const std::string& path, std::span<const ByteBuffer> sent, bool takes_turns,
              std::vector<ByteBuffer>& received) const {
    grpc::ClientContext context;
    const std::unique_ptr<grpc::ClientReaderWriter<ByteBuffer, ByteBuffer>> stream(
        grpc::internal::ClientReaderWriterFactory<ByteBuffer, ByteBuffer>::Create(
            channel_.get(), RpcMethod(path.c_str(), RpcMethod::BIDI_STREAMING), &context));
    for (const ByteBuffer& request : sent) {
      if (stream->Write(request) && takes_turns) stream->Read(&received.emplace_back());
    }
    stream->WritesDone();
    for (ByteBuffer reply; stream->Read(&reply);) received.push_back(reply);
    Must(stream->Finish());
  }

  std::shared_ptr<grpc::Channel> channel_;
};

// Makes each request one call of the client, whatever its size. A call that gives a count or nothing leaves no reply.
class ClientCaller {
 public:
  explicit ClientCaller(const std::string& address) : client_({.address = address}) {
    Must(client_.ListCollections().status());
    AddCollections();
    AddPoints();
    AddQueries(&Client::Search, client_.OpenSearchStream(), v1::SearchStreamRequest());
    AddQueries(&Client::Classify, client_.OpenClassifyStream(), v1::ClassifyStreamRequest());
    AddQueries(&Client::Regress, client_.OpenRegressStream(), v1::RegressStreamRequest());
    AddJobs(&Client::Evaluate, &Client::Tune, &Client::Condense, &Client::Edit, &Client::Balance,
            &Client::FitProjection, &Client::Diagnose, &Client::MapBoundary);
    Add<v1::FillLabelsRequest>([this](const auto& request) {
      v1::FillLabelsResponse all;
      const auto keep = [&](const v1::PredictedLabels& part) {
        all.mutable_predictions()->MergeFrom(part);
        return absl::OkStatus();
      };
      Must(client_.FillLabels(request, keep).status());
      return all;
    });
    AddBackups();
  }

  void Call(std::span<const pb::Any> requests, Outcome& outcome) const {
    for (const pb::Any& request : requests) calls_.at(MethodOf(request).input_type())(request, outcome);
  }

 private:
  template <typename Request, typename Body>
  void Add(Body body) {
    calls_[Request::descriptor()] = [body](const pb::Any& packed, Outcome& outcome) {
      Request request;
      packed.UnpackTo(&request);
      decltype(body(request)) reply;
      outcome.seconds += Seconds([&] { reply = body(request); });
      if constexpr (std::is_base_of_v<pb::Message, decltype(reply)>) {
        outcome.replies.emplace_back().PackFrom(reply);
      } else {
        Must(reply);
      }
    };
  }

  void AddCollections() {
    Add<v1::CreateCollectionRequest>(
        [this](const auto& r) { return client_.CreateCollection(r.collection(), r.spec()).status(); });
    Add<v1::GetCollectionRequest>([this](const auto& r) { return client_.GetCollection(r.collection()).value(); });
    Add<v1::ListCollectionsRequest>([this](const auto& /*request*/) {
      v1::ListCollectionsResponse all;
      const std::vector<v1::Collection> found = client_.ListCollections().value();
      all.mutable_collections()->Add(found.begin(), found.end());
      return all;
    });
    Add<v1::UpdateCollectionRequest>([this](const auto& r) { return client_.UpdateCollection(r).status(); });
    Add<v1::WaitCollectionRequest>([this](const auto& r) { return client_.WaitCollection(r.collection()).status(); });
    Add<v1::DeleteCollectionRequest>([this](const auto& r) { return client_.DeleteCollection(r.collection()); });
    Add<v1::SetAliasRequest>([this](const auto& r) { return client_.SetAlias(r.alias(), r.collection()); });
    Add<v1::DeleteAliasRequest>([this](const auto& r) { return client_.DeleteAlias(r.alias()); });
  }

  void AddPoints() {
    const auto ids = [](const auto& r) { return std::vector<std::string>(r.ids().begin(), r.ids().end()); };
    Add<v1::UpsertPointsRequest>([this](auto& r) { return client_.UpsertPoints(std::move(r)).status(); });
    Add<v1::UpdatePointsRequest>([this](auto& r) { return client_.UpdatePoints(std::move(r)).status(); });
    Add<v1::GetPointsRequest>([=, this](const auto& r) { return client_.GetPoints(r.collection(), ids(r)).value(); });
    Add<v1::DeletePointsRequest>([=, this](const auto& r) {
      if (r.all()) return client_.DeleteAllPoints(r.collection()).status();
      if (r.has_filter()) return client_.DeleteMatchingPoints(r.collection(), r.filter()).status();
      return client_.DeletePoints(r.collection(), ids(r)).status();
    });
    Add<v1::ListPointsRequest>([this](const auto& r) {
      v1::ListPointsResponse all;
      const auto keep = [&](const v1::Point& point) {
        v1::Point& kept = *all.add_points();
        kept.set_id(point.id());
        kept.set_label(point.label());
        return absl::OkStatus();
      };
      Must(client_.ListPoints(r.collection(), keep, r.has_filter() ? std::optional(r.filter()) : std::nullopt));
      return all;
    });
  }

  template <typename Request, typename Response, typename Wrapper>
  void AddQueries(absl::StatusOr<Response> (Client::*call)(Request) const,
                  client::QueryStream<Request, Response> stream, const Wrapper& /*of_its_type*/) {
    Add<Request>([=, this](auto& r) { return (client_.*call)(std::move(r)).value(); });
    Add<Wrapper>([open = std::make_shared<decltype(stream)>(std::move(stream))](auto& r) {
      return open->Ask(std::move(*r.mutable_request())).value();
    });
  }

  template <typename... Request, typename... Result>
  void AddJobs(absl::StatusOr<Result> (Client::*... call)(const Request&, const client::ProgressSink&) const) {
    (AddJob(call), ...);
  }

  template <typename Request, typename Result>
  void AddJob(absl::StatusOr<Result> (Client::*call)(const Request&, const client::ProgressSink&) const) {
    Add<Request>([=, this](const auto& r) { return (client_.*call)(r, nullptr).value(); });
  }

  void AddBackups() {
    Add<v1::BackupCollectionRequest>([this](const auto& r) {
      v1::BackupCollectionResponse all;
      const auto keep = [&](std::string_view bytes) {
        all.mutable_data()->append(bytes);
        return absl::OkStatus();
      };
      Must(client_.BackupCollection(r.collection(), keep).status());
      return all;
    });
    Add<v1::RestoreCollectionRequest>([this](const auto& r) {
      std::string_view left = r.data();
      const auto give = [&](std::span<char> buffer) {
        const size_t count = left.copy(buffer.data(), buffer.size());
        left.remove_prefix(count);
        return count;
      };
      return client_.RestoreCollection(r.collection(), give).status();
    });
  }

  Client client_;
  std::map<const pb::Descriptor*, std::function<void(const pb::Any&, Outcome&)>> calls_;
};

template <typename Caller>
void Replay(const Caller& caller, const char* from, const char* to) {
  std::ifstream in(from, std::ios::binary);
  pb::io::IstreamInputStream stream(&in);
  std::vector<std::vector<pb::Any>> runs;  // Of requests of one type.
  for (pb::Any one; pb::util::ParseDelimitedFromZeroCopyStream(&one, &stream, nullptr); one.Clear()) {
    if (runs.empty() || runs.back()[0].type_url() != one.type_url()) runs.emplace_back();
    runs.back().push_back(one);
  }
  Outcome outcome;
  for (const std::vector<pb::Any>& run : runs) caller.Call(run, outcome);
  std::ofstream out(to, std::ios::binary);
  for (const pb::Any& reply : outcome.replies) pb::util::SerializeDelimitedToOstream(reply, &out);
  std::cout << outcome.seconds << '\n';
}

}  // namespace
}  // namespace knn::bench

int main(int argc, char** argv) try {
  if (argc != 5) throw std::runtime_error("usage: replay grpc|client ADDRESS REQUESTS REPLIES");
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  if (std::string_view(argv[1]) == "grpc") {
    knn::bench::Replay(knn::bench::BareCaller(argv[2]), argv[3], argv[4]);
  } else {
    knn::bench::Replay(knn::bench::ClientCaller(argv[2]), argv[3], argv[4]);
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
