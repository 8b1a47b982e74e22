// knnd's clients, each with one small call at a time, and a writer beside them.
#include <grpcpp/generic/generic_stub.h>

#include <optional>
#include <thread>

#include "absl/strings/str_format.h"
#include "client/cpp/batches.h"
#include "client/cpp/client.h"
#include "client/cpp/internal/operations.h"
#include "client/cpp/servers.h"
#include "tests/bench/crowd.h"

namespace knn::bench {
namespace {

constexpr const char* kCollection = "bench";
constexpr size_t kPointsPerWrite = 10;
constexpr std::chrono::milliseconds kWritePeriod{10};

// Service in services.py says what each setting and command means.
class Callers : public Crowd {
 public:
  using Crowd::Crowd;

  double Build(size_t clients, size_t way) {
    return Gather(clients, [&] { return way == 0 ? Unary() : way == 1 ? Streamed() : Empty(); });
  }

  double Query(size_t k, size_t count) {
    moved_by_call_.resize(count);
    return Crowd::Query(k, count);
  }

  double Obey(const std::string& command, size_t value) {
    if (command == "ask_recall") return recall_ = value / 10'000.0;
    if (command == "moved") return moved_by_call_[value];
    if (command != "slide") return Crowd::Obey(command, value);
    writer_ = {};
    if (value > 0) writer_ = std::jthread([this, value](const std::stop_token& stop) { Slide(value, stop); });
    return moved_;
  }

 private:
  client::Options options() const { return {.address = "127.0.0.1:" + port()}; }

  Client Asking(std::function<absl::StatusOr<v1::SearchResponse>(v1::SearchRequest)> ask) {
    return [this, ask = std::move(ask)](size_t call, std::span<const float> query, std::span<uint32_t> rows) {
      v1::SearchRequest request;
      request.set_collection(kCollection);
      request.set_k(rows.size());
      if (recall_ > 0) request.set_recall(recall_);
      *request.mutable_query() = client::Vector(query);
      moved_by_call_[call] = moved_;
      const v1::SearchResponse reply = ask(std::move(request)).value();
      for (int i = 0; i < reply.neighbors_size(); ++i) rows[i] = RowOfId(reply.neighbors(i).id());
    };
  }

  Client Unary() {
    return Asking(
        [knn = client::Client(options())](v1::SearchRequest request) { return knn.Search(std::move(request)); });
  }

  Client Streamed() {
    return Asking([stream = std::make_shared<client::SearchStream>(client::Client(options()).OpenSearchStream())](
                      v1::SearchRequest request) { return stream->Ask(std::move(request)); });
  }

  // A health check, on a channel like the client's, but with no deadline, no retry and a queue that is kept.
  Client Empty() const {
    return [servers = std::make_shared<client::Servers>(options()),
            operations = std::make_shared<client::Operations>()](size_t /*call*/, std::span<const float> /*query*/,
                                                                 std::span<uint32_t> /*rows*/) {
      grpc::ClientContext context;
      v1::DeleteAliasResponse nothing;
      grpc::Status status;
      const auto call = client::Stub(servers->channel(0))
                            .PrepareUnaryCall(&context, "/grpc.health.v1.Health/Check", nothing, operations->queue());
      call->StartCall();
      call->Finish(&nothing, &status, &status);
      if (!operations->Await() || !status.ok()) throw std::runtime_error(status.error_message());
    };
  }

  // The collection holds `stored` consecutive rows, under the ids that it assigned. That window moves on.
  void Slide(size_t stored, const std::stop_token& stop) {
    const client::Client knn(options());
    const size_t width = problem().dimensions;
    for (auto due = std::chrono::steady_clock::now();
         !stop.stop_requested() && stored + moved_ + kPointsPerWrite <= problem().point_count(); due += kWritePeriod) {
      std::this_thread::sleep_until(due);
      v1::UpsertPointsRequest request;
      request.set_collection(kCollection);
      *request.mutable_features() = client::Vectors(
          std::span(problem().points).subspan((stored + moved_) * width, kPointsPerWrite * width), width);
      knn.UpsertPoints(std::move(request)).value();
      std::vector<std::string> ids(kPointsPerWrite);
      for (size_t i = 0; i < ids.size(); ++i) ids[i] = absl::StrFormat("%012d", moved_ + i);
      moved_ += knn.DeletePoints(kCollection, ids).value();
    }
  }

  double recall_ = 0;
  std::atomic<size_t> moved_ = 0;
  std::vector<uint32_t> moved_by_call_;
  std::jthread writer_;
};

}  // namespace
}  // namespace knn::bench

int main(int argc, char** argv) { return knn::bench::Drive<knn::bench::Callers>(argc, argv); }
