// Starting, stopping, crashing and being watched.

#include <atomic>
#include <nlohmann/json.hpp>
#include <sstream>
#include <thread>

#include "tests/server/fixture.h"

namespace knn::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

class LifecycleTest : public ServerFixture, public ::testing::Test {
 protected:
  LifecycleTest() { Create(Text{"vector { dimensions: 1 }"}); }

  // Runs a second server, which is expected to refuse.
  static std::string Refusal(const std::string& folder, const std::string& address,
                             const std::string& metrics_address) {
    const Outcome outcome =
        RunProgram({{Knnd::Program(), "--data-dir", folder, "--listen", address, "--metrics-listen", metrics_address}});
    EXPECT_EQ(outcome.exit_code, 1);
    return outcome.err;
  }
};

TEST_F(LifecycleTest, AKillLosesNoAcknowledgedWriteAndSplitsNoRequest) {
  constexpr size_t kWriters = 3;
  constexpr size_t kBatch = 20;
  const auto ids_of = [](size_t writer, size_t request) {
    std::vector<std::string> ids(kBatch);
    for (size_t i = 0; i < kBatch; ++i) ids[i] = std::to_string((request * kWriters + writer) * kBatch + i);
    return ids;
  };
  std::vector<std::atomic<size_t>> acknowledged(kWriters);
  for (size_t round = 1; round <= 3; ++round) {
    std::vector<std::thread> writers;
    writers.reserve(kWriters);
    for (size_t writer = 0; writer < kWriters; ++writer) {
      writers.emplace_back([&, writer] {
        for (;; ++acknowledged[writer]) {
          std::vector<v1::Point> points;
          for (const std::string& id : ids_of(writer, acknowledged[writer]))
            points.push_back(VectorPoint(id, {std::stof(id)}));
          if (!TryUpsert(points).ok()) return;
        }
      });
    }
    for (const uint64_t enough = Count() + 3000; Count() < enough;) std::this_thread::yield();
    server_.Kill();
    for (std::thread& writer : writers) writer.join();
    server_.Restart();
    client_ = client::Client({.address = server_.address()});

    for (size_t writer = 0; writer < kWriters; ++writer) {
      for (size_t request = 0; request <= acknowledged[writer]; ++request) {
        const size_t found = client_.GetPoints("c", ids_of(writer, request)).value().points_size();
        ASSERT_TRUE(found == kBatch || (found == 0 && request == acknowledged[writer])) << found << " of a request";
      }
    }
  }
  EXPECT_THAT(Search(VectorPoint("", {5.25}), 2), ElementsAre(Hit{"5", 0.25}, Hit{"6", 0.75}));
}

TEST_F(LifecycleTest, DeletesDropsAndRetriesSurviveAKill) {
  const std::vector<v1::Point> unnamed = {VectorPoint("", {1})};
  Must(TryUpsert(unnamed, "once").status());
  Upsert({VectorPoint("gone", {2})});
  Must(client_.DeletePoints("c", std::vector<std::string>{"gone"}).status());
  Must(client_.CreateCollection("dropped", Text{"vector { dimensions: 1 }"}).status());
  Must(client_.DeleteCollection("dropped"));
  server_.Restart();
  client_ = client::Client({.address = server_.address()});
  Must(TryUpsert(unnamed, "once").status());
  EXPECT_THAT(Search(VectorPoint("", {0}), 5), ElementsAre(Hit{"000000000000", 1}));
  EXPECT_EQ(client_.ListCollections().value().size(), 1);
}

TEST_F(LifecycleTest, StopsCleanlyWithAStreamOpenAndLogsOnlyJson) {
  client::SearchStream stream = client_.OpenSearchStream();
  Must(stream.Ask(Ask<v1::SearchRequest>(VectorPoint("", {0}), "")).status());
  EXPECT_EQ(server_.Stop(), 0);
  std::vector<std::string> events;
  std::istringstream log(server_.log());
  for (std::string line; std::getline(log, line);) events.push_back(nlohmann::json::parse(line).at("event"));
  EXPECT_THAT(events, ElementsAre("listening", "collection_opened", "stopping", "stopped"));
}

TEST_F(LifecycleTest, UsersTextStaysInsideItsLogField) {
  const Knnd chatty({"--log-level", "debug"});
  const std::string name = "a\"}\n{\"event\":\"forged %v {}";
  EXPECT_FALSE(client::Client({.address = chatty.address()}).GetCollection(name).ok());
  const std::string log = chatty.log();
  EXPECT_EQ(nlohmann::json::parse(log.substr(log.rfind('\n', log.size() - 2))).at("collection"), name);
}

TEST_F(LifecycleTest, ASecondServerRefusesTheSameFolderOrPort) {
  const ScratchDir other;
  const std::string any = "127.0.0.1:0";
  EXPECT_THAT(Refusal(server_.data_dir(), any, any), HasSubstr("is in use by another knnd"));
  EXPECT_THAT(Refusal(other.path(), server_.address(), any), HasSubstr("cannot listen on " + server_.address()));
  EXPECT_THAT(Refusal(other.path(), any, server_.metrics_address()), HasSubstr("--metrics-listen"));
  EXPECT_EQ(Count(), 0);
}

TEST_F(LifecycleTest, RefusesToListenBeyondLoopbackUnlessTold) {
  const ScratchDir other;
  EXPECT_THAT(Refusal(other.path(), "0.0.0.0:0", "127.0.0.1:0"), HasSubstr("--allow-anonymous"));
  EXPECT_THAT(Refusal(other.path(), "7560", "127.0.0.1:0"), HasSubstr("expected HOST:PORT"));
}

TEST_F(LifecycleTest, MetricsCountCallsAndSizes) {
  Upsert({VectorPoint("secret", {1}, "private"), VectorPoint("b", {2})});
  Settle();
  Search(VectorPoint("", {0}), 1);
  client::ClassifyStream stream = client_.OpenClassifyStream();
  for (int i = 0; i < 3; ++i) Must(stream.Ask(Ask<v1::ClassifyRequest>(VectorPoint("", {0}), "")).status());
  EXPECT_FALSE(client_.Search(Ask<v1::SearchRequest>(VectorPoint("", {0, 0}), "")).ok());
  const std::string metrics = Scrape();
  for (const char* line : {
           R"(knn_rpc_requests_total{code="OK",collection="c",method="Search"} 1)",
           R"(knn_rpc_requests_total{code="INVALID_ARGUMENT",collection="c",method="Search"} 1)",
           R"(knn_rpc_duration_seconds_bucket{collection="c",method="ClassifyStream",le="60"} 3)",
           R"(knn_queries_total{collection="c"} 4)",
           R"(knn_distances_computed_total{collection="c"} 128)",
           R"(knn_collection_points{collection="c"} 2)",
           R"(knn_collection_segments{collection="c"} 1)",
           R"(knn_collection_tail_points{collection="c"} 0)",
           R"(knn_build_duration_seconds_count{collection="c"} 1)",
           R"(knn_sync_duration_seconds_count 1)",
       }) {
    EXPECT_THAT(metrics, HasSubstr(std::string(line) + "\n"));
  }
  EXPECT_THAT(metrics,
              AllOf(HasSubstr("knn_build_info{"), ::testing::ContainsRegex("process_resident_memory_bytes [1-9]"),
                    Not(HasSubstr("secret")), Not(HasSubstr("private"))));
}

TEST_F(LifecycleTest, OnlyCollectionsThatExistHaveSeries) {
  EXPECT_FALSE(client_.GetCollection("absent").ok());
  Must(client_.DeleteCollection("c"));
  EXPECT_THAT(Scrape(), AllOf(HasSubstr(R"({code="NOT_FOUND",collection="",method="GetCollection"} 1)"),
                              Not(HasSubstr("absent")), Not(HasSubstr(R"(collection="c")"))));
}

}  // namespace
}  // namespace knn::testing
