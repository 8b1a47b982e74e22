// Floods, callers that give up, and clients that stall.
#include <arpa/inet.h>
#include <sys/socket.h>

#include <future>
#include <list>

#include "absl/cleanup/cleanup.h"
#include "knn/v1/limits.h"
#include "server/machine.h"
#include "tests/harness/sanitizer.h"
#include "tests/server/vitals.h"

namespace knn::testing {
namespace {

using absl::StatusCode;
using std::chrono::milliseconds;

constexpr size_t kDimensions = 64;

// A call of any kind whose replies are not read until Finish.
class Pending {
 public:
  Pending(grpc::Channel& channel, const char* path)
      : stream_(grpc::internal::ClientReaderWriterFactory<v1::SearchRequest, v1::SearchResponse>::Create(
            &channel, {path, grpc::internal::RpcMethod::BIDI_STREAMING}, &context_)) {}
  Pending(grpc::Channel& channel, const v1::SearchRequest& request) : Pending(channel, "/knn.v1.QueryService/Search") {
    stream_->Write(request);
    stream_->WritesDone();
  }
  ~Pending() { context_.TryCancel(); }

  absl::Status Finish() {
    for (v1::SearchResponse reply; stream_->Read(&reply);) {
    }
    return ToStatus(stream_->Finish());
  }

 private:
  grpc::ClientContext context_;
  std::unique_ptr<grpc::ClientReaderWriter<v1::SearchRequest, v1::SearchResponse>> stream_;
};

class OverloadTest : public StubFixture, public ::testing::Test {
 protected:
  OverloadTest() : StubFixture({"--threads", "1", "--memory-limit", "1G"}) {
    Must(client_.CreateCollection("small", Text{"vector { dimensions: 1 }"}).status());
    Must(client_.UpsertPoints(UpsertOf("small", UniformVectors(1000, 1, 1))).status());
  }

  void Fill(const std::string& settings) {
    Create(Text{"vector { dimensions: 64 } " + settings});
    Must(client_.UpsertPoints(UpsertOf("c", UniformVectors(16'000, kDimensions, 2))).status());
  }

  double Metric(const std::string& series) const { return NumberAfter(Scrape(), series); }
  bool Answers() { return client_.Search(one_).ok(); }
  bool ComesToRest() const {
    return Eventually([&] {
      const double before = CpuSeconds(server_.pid());
      std::this_thread::sleep_for(milliseconds(300));
      return CpuSeconds(server_.pid()) - before < 0.015;
    });
  }
  // Whether the server has done little since it had used so much time. Each piece of work here would take far more.
  bool StoppedSoonAfter(double cpu) const { return ComesToRest() && CpuSeconds(server_.pid()) < cpu + 1; }
  void AwaitWork() const {
    const double before = CpuSeconds(server_.pid());
    ASSERT_TRUE(Eventually([&] { return CpuSeconds(server_.pid()) > before + 0.4; }));
  }

  const v1::SearchRequest one_ = SearchOf("small", FeaturesOf(VectorPoint("", {0})), 1);
  const std::string slow_graph_ = "index { graph { degree: 256 build_width: 4096 } }";
  const client::Client hasty_{{.address = server_.address(), .timeout = absl::Milliseconds(300)}};
};

TEST_F(OverloadTest, AFullQueueShedsItsOwnKindOnlyAndWhatExpiresInItDoesNoWork) {
  Fill("metric { minkowski { p: 2.5 } } index { flat {} }");
  Settle();
  const auto waits = [&](double count) {
    return Eventually([&] { return Metric(R"(knn_calls_waiting{queue="batches"})") == count; });
  };
  std::list<Pending> batches;
  const v1::SearchRequest slow = SearchOf("c", UniformVectors(10'000, kDimensions, 3), 1);
  while (batches.size() < 5) batches.emplace_back(*channel_, slow);
  ASSERT_TRUE(waits(1));

  const v1::SearchRequest quick = SearchOf("small", UniformVectors(2, 1, 4), 1);
  EXPECT_TRUE(absl::IsDeadlineExceeded(hasty_.Search(quick).status()));
  ASSERT_TRUE(waits(1));
  while (batches.size() < 4 + 64) batches.emplace_back(*channel_, quick);
  ASSERT_TRUE(waits(64));
  EXPECT_THAT(client_.Search(quick).status(), HasError(StatusCode::kResourceExhausted, "64 are waiting"));

  EXPECT_TRUE(IsHealthy(*channel_));
  EXPECT_TRUE(Answers());
  EXPECT_TRUE(client_.UpsertPoints(UpsertOf("small", UniformVectors(1, 1, 5))).ok());

  batches.erase(std::next(batches.begin(), 5), batches.end());
  ASSERT_TRUE(waits(1));
  const double cpu = CpuSeconds(server_.pid());
  batches.clear();
  EXPECT_TRUE(StoppedSoonAfter(cpu));
  EXPECT_EQ(Metric(R"(knn_queries_total{collection="small"})"), 1);
  EXPECT_EQ(Metric(R"(knn_queries_total{collection="c"})"), 0);
  EXPECT_TRUE(client_.Search(quick).ok());
}

TEST_F(OverloadTest, AChangeOfSettingsThatIsGivenUpStopsAndChangesNothing) {
  Fill("index { flat {} }");
  Settle();
  const double cpu = CpuSeconds(server_.pid());
  EXPECT_TRUE(absl::IsDeadlineExceeded(hasty_.UpdateCollection(Text{"collection: 'c' " + slow_graph_}).status()));
  EXPECT_TRUE(StoppedSoonAfter(cpu));
  EXPECT_TRUE(client_.GetCollection("c").value().spec().index().has_flat());
  EXPECT_TRUE(
      client_.UpdateCollection(Text{"collection: 'c' index { kd_tree {} }"}).value().active_index().has_kd_tree());
}

TEST_F(OverloadTest, ADropStopsTheBuildAndWhatWaitsForIt) {
  Fill(slow_graph_);
  auto waited = std::async(std::launch::async, [&] { return client_.WaitCollection("c").status(); });
  auto altered = std::async(std::launch::async, [&] {
    return client_.UpdateCollection(Text{"collection: 'c' metric { manhattan {} }"}).status();
  });
  AwaitWork();
  const double cpu = CpuSeconds(server_.pid());
  Must(client_.DeleteCollection("c"));
  EXPECT_TRUE(absl::IsNotFound(waited.get()));
  EXPECT_TRUE(absl::IsNotFound(altered.get()));
  EXPECT_TRUE(StoppedSoonAfter(cpu));
}

TEST_F(OverloadTest, ASignalStopsABuildWhileServingAndWhileStarting) {
  Fill(slow_graph_);
  AwaitWork();
  client_ = client::Client();  // The server would wait for its connection.
  EXPECT_EQ(server_.Stop(), 0);
  EXPECT_THAT(server_.log(), ::testing::Not(::testing::HasSubstr(R"("built")")));

  Process again({{Knnd::Program(), "--data-dir", server_.data_dir(), "--listen", "127.0.0.1:0", "--metrics-listen",
                  "127.0.0.1:0"}});
  ASSERT_TRUE(Eventually([&] { return CpuSeconds(again.pid()) > 0.4; }));
  again.Signal(SIGTERM);
  EXPECT_EQ(again.Wait(), 0);
  EXPECT_THAT(again.err(), ::testing::Not(::testing::HasSubstr(R"("collection":"c")")));
}

TEST_F(OverloadTest, MoreUnreadRepliesThanThreadsStarveNobody) {
  const std::shared_ptr<grpc::Channel> deaf = ConnectApart(server_.address());
  ASSERT_TRUE(IsHealthy(*deaf));
  v1::SearchRequest request = one_;
  request.set_k(200);
  std::list<Pending> unread;
  // Some are shed. More can be answered than there are threads only once earlier ones have been ended.
  ASSERT_TRUE(Eventually([&] {
    for (int i = 0; i < 100; ++i) unread.emplace_back(*deaf, request);
    EXPECT_TRUE(IsHealthy(*channel_));
    return Metric("knn_queries_total{collection=\"" + request.collection() + "\"}") > limits::kConcurrentCalls + 200;
  }));
  EXPECT_TRUE(Eventually([&] { return Answers(); }));
  EXPECT_TRUE(std::ranges::any_of(unread, [](Pending& call) { return absl::IsCancelled(call.Finish()); }));
}

TEST_F(OverloadTest, UnreadRepliesDoNotKeepTheirMemory) {
  KNN_SKIP_UNDER_ASAN();
  const std::shared_ptr<grpc::Channel> deaf = ConnectApart(server_.address());
  ASSERT_TRUE(IsHealthy(*deaf));
  const double before = ResidentMiB(server_.pid());
  std::list<Pending> unread;
  // Each reply has 21 MB, and is held twice. Once they are dropped, each of two arenas may still keep 32 MiB.
  while (unread.size() < 10) unread.emplace_back(*deaf, SearchOf("small", UniformVectors(1000, 1, 2), 1000));
  ASSERT_TRUE(Eventually([&] { return Metric(R"(knn_queries_total{collection="small"})") == 10000; }));
  EXPECT_TRUE(Eventually([&] { return ResidentMiB(server_.pid()) < before + 120; })) << ResidentMiB(server_.pid());
  EXPECT_TRUE(std::ranges::any_of(unread, [](Pending& call) { return absl::IsCancelled(call.Finish()); }));
}

TEST_F(OverloadTest, IdleStreamsAndConnectionsMakeWay) {
  RaiseOpenFileLimit();
  std::vector<int> sockets;
  const absl::Cleanup close_all = [&] { std::ranges::for_each(sockets, close); };
  for (const auto& [address, count] : {std::pair{server_.address(), 1500}, {server_.metrics_address(), 4}}) {
    const sockaddr_in place{.sin_family = AF_INET,
                            .sin_port = htons(std::stoi(address.substr(address.rfind(':') + 1))),
                            .sin_addr = {htonl(INADDR_LOOPBACK)},
                            .sin_zero = {}};
    for (int i = 0; i < count; ++i) {
      sockets.push_back(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
      ASSERT_EQ(connect(sockets.back(), reinterpret_cast<const sockaddr*>(&place), sizeof(place)), 0);
    }
  }
  EXPECT_EQ(Metric("knn_memory_limit_bytes"), 1024 * kMiB);

  std::vector<client::SearchStream> streams;
  while (streams.size() < limits::kOpenStreams)
    Must(streams.emplace_back(client_.OpenSearchStream()).Ask(one_).status());
  // gRPC serves these itself, with no key and no seat among the streams.
  std::list<Pending> reflections;
  while (reflections.size() < limits::kConcurrentCalls)
    reflections.emplace_back(*channel_, "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo");

  EXPECT_TRUE(IsHealthy(*ConnectApart(server_.address())));
  EXPECT_TRUE(Eventually([&] { return Answers(); }));
  EXPECT_TRUE(Eventually([&] { return client_.OpenSearchStream().Ask(one_).ok(); }));
  EXPECT_FALSE(streams.front().Ask(one_).ok());
  EXPECT_TRUE(streams.back().Ask(one_).ok());
}

}  // namespace
}  // namespace knn::testing
