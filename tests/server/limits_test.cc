// Each limit, on a server that must stay within a small memory limit and answer in time.
#include "knn/v1/limits.h"

#include <atomic>

#include "absl/strings/str_format.h"
#include "tests/harness/sanitizer.h"
#include "tests/server/vitals.h"

namespace knn::testing {
namespace {

using absl::StatusCode;

constexpr double kLimitMiB = 256;
const std::string kNominal =
    "table { columns { name: 'a' type: COLUMN_TYPE_NOMINAL } columns { name: 'b' type: COLUMN_TYPE_NOMINAL } }";

auto IsOutOfMemory() { return HasError(StatusCode::kResourceExhausted, "limit of 256 MiB"); }

// Rows of that table, from `first` on, with so many categories in each column.
v1::Features NominalRows(size_t first, size_t count, size_t categories) {
  v1::Features features = Text{"rows { columns { name: 'a' } columns { name: 'b' } }"};
  for (size_t row = first; row < first + count; ++row) {
    features.mutable_rows()->mutable_columns(0)->add_texts(std::to_string(row % categories));
    features.mutable_rows()->mutable_columns(1)->add_texts(std::to_string(row / 7 % categories));
  }
  return features;
}

class LimitsTest : public StubFixture, public ::testing::Test {
 protected:
  LimitsTest() : StubFixture({"--memory-limit", "256M"}) {
    client_ = client::Client({.address = server_.address(), .timeout = absl::Seconds(60)});
  }
  void SetUp() override { KNN_SKIP_UNDER_ASAN(); }
  void TearDown() override {
    if (IsSkipped()) return;
    EXPECT_LT(PeakMiB(server_.pid()), kLimitMiB);
  }

  absl::Status Add(const v1::Features& features) { return client_.UpsertPoints(UpsertOf("c", features)).status(); }

  // Adds `rows(number)` until that is refused, and returns the points stored.
  template <typename Rows>
  uint64_t Fill(Rows rows) {
    absl::Status status;
    for (uint32_t number = 0; number < 500 && status.ok(); ++number) status = Add(rows(number));
    EXPECT_THAT(status, IsOutOfMemory());
    return Count();
  }

  void ExpectToSettleAndRestart(uint64_t count) {
    Settle();
    TearDown();
    server_.Restart();
    EXPECT_EQ(client::Client({.address = server_.address()}).WaitCollection("c").value().point_count(), count);
  }
};

TEST_F(LimitsTest, WhatIsOverALimitIsRefusedBeforeAnyWork) {
  Create(Text{"vector { dimensions: 1 }"});
  Must(Add(UniformVectors(20'000, 1, 1)));
  Must(client_.CreateCollection("table", Text{kNominal}).status());
  Settle();
  const double memory = PeakMiB(server_.pid());
  const double cpu = CpuSeconds(server_.pid());
  const auto search = [&](size_t queries, uint32_t k, size_t depth = 0) {
    v1::SearchRequest request = SearchOf("c", UniformVectors(queries, 1, 2), k);
    if (depth > 0) {
      v1::Filter* filter = request.mutable_filter();
      while (--depth > 0) filter = filter->mutable_negate();
      *filter = Text{"attribute: 'x' equals { integer: 1 }"};
    }
    return Call(&Queries::Search, request).status();
  };
  const auto create = [&](size_t dimensions) {
    return client_.CreateCollection("wide", Text{"vector { dimensions: " + std::to_string(dimensions) + " }"}).status();
  };
  const auto categorize = [&](size_t count) {
    return Call(&Points::UpsertPoints, UpsertOf("table", NominalRows(0, count, count))).status();
  };

  EXPECT_THAT(search(limits::kRequestBytes / 4, 1), HasError(StatusCode::kResourceExhausted, "4194304"));
  EXPECT_THAT(search(limits::kRowsPerRequest + 1, 1), IsInvalid("the limit is 100000"));
  EXPECT_THAT(search(1, limits::kMaxK + 1), IsInvalid("expected 1 to 10000"));
  EXPECT_THAT(search(100'000, INT32_MAX), IsInvalid("expected 1 to 10000"));
  EXPECT_THAT(search(101, limits::kMaxK), IsInvalid("queries times k"));
  EXPECT_THAT(search(100'000, limits::kMaxK), IsInvalid("queries times k"));
  EXPECT_THAT(search(1, 1, limits::kFilterDepth + 1), IsInvalid("32"));
  EXPECT_THAT(create(limits::kDimensions + 1), IsInvalid("65536"));
  EXPECT_THAT(create(INT32_MAX), IsInvalid("65536"));
  EXPECT_THAT(categorize(limits::kCategories + 1), IsInvalid("the limit is 1000"));
  EXPECT_THAT(categorize(20'000), IsInvalid("the limit is 1000"));
  EXPECT_LT(PeakMiB(server_.pid()), memory + 24);
  EXPECT_LT(CpuSeconds(server_.pid()), cpu + 0.5);

  // What is at a limit is served.
  for (const absl::Status& status :
       {search(limits::kRowsPerRequest, 1), search(1, limits::kMaxK), search(1, 1, limits::kFilterDepth),
        create(limits::kDimensions), categorize(limits::kCategories)}) {
    EXPECT_EQ(status, absl::OkStatus());
  }
}

TEST_F(LimitsTest, ManyQueriesOverManyLabelsNeedNoTableOfBoth) {
  constexpr int kCount = 50'000;
  Create(Text{"vector { dimensions: 1 }"});
  std::vector<v1::Point> points;
  v1::ClassifyRequest request =
      Text{"collection: 'c' k: 3 weighting { inverse {} } query { vectors { dimensions: 1 } }"};
  for (int i = 0; i < kCount; ++i) {
    points.push_back(VectorPoint("", {static_cast<float>(i)}, "label " + std::to_string(i)));
    request.mutable_query()->mutable_vectors()->add_values(static_cast<float>(i) + 0.25F);
  }
  Upsert(points);
  Settle();
  const v1::ClassificationBatch batch = client_.Classify(request).value().batch();
  ASSERT_EQ(batch.label_indexes_size(), 3 * kCount);
  for (int i = 0; i < kCount; ++i) ASSERT_EQ(batch.labels(batch.label_indexes(3 * i)), points[i].label());
}

TEST_F(LimitsTest, AFullServerRefusesGrowthServesTheRestAndResumesAfterDeletes) {
  Create(Text{"vector { dimensions: 128 }"});
  const auto rows = [](uint32_t number) { return UniformVectors(1000, 128, number); };
  EXPECT_GT(Fill(rows), 25'000);
  const std::string metrics = Scrape();
  EXPECT_EQ(NumberAfter(metrics, "knn_memory_limit_bytes"), kLimitMiB * kMiB);
  EXPECT_NEAR(NumberAfter(metrics, "knn_memory_committed_bytes") / kMiB, kLimitMiB, 8);
  Settle();
  EXPECT_THAT(client_.UpdateCollection(Text{"collection: 'c' index { lsh {} }"}).status(), IsOutOfMemory());
  EXPECT_EQ(client_.UpdateCollection(Text{"collection: 'c' index { flat {} }"}).status(), absl::OkStatus());
  EXPECT_EQ(client_.Search(SearchOf("c", UniformVectors(200, 128, 1), 1000)).value().batch().distances_size(), 200'000);

  std::string backup;
  Must(client_
           .BackupCollection("c",
                             [&](std::string_view bytes) {
                               backup += bytes;
                               return absl::OkStatus();
                             })
           .status());
  const auto restore = [&] {
    size_t at = 0;
    return client_
        .RestoreCollection("copy",
                           [&](std::span<char> buffer) {
                             const size_t size = backup.copy(buffer.data(), buffer.size(), at);
                             at += size;
                             return size;
                           })
        .status();
  };
  EXPECT_THAT(restore(), IsOutOfMemory());
  EXPECT_EQ(client_.ListCollections().value().size(), 1);

  std::vector<std::string> ids;
  ids.reserve(3000);
  for (size_t i = 0; i < 3000; ++i) ids.push_back(absl::StrFormat("%012d", i));
  // Settling may have freed a little.
  const uint64_t count = Fill(rows);
  EXPECT_EQ(client_.GetPoints("c", {ids.data(), 1}).status(), absl::OkStatus());
  EXPECT_EQ(client_.DeletePoints("c", ids).value(), 3000);
  EXPECT_EQ(Add(UniformVectors(1000, 128, 1)), absl::OkStatus());
  ExpectToSettleAndRestart(count - 2000);

  client_ = client::Client({.address = server_.address()});
  Must(client_.DeleteCollection("c"));
  EXPECT_EQ(restore(), absl::OkStatus());
}

TEST_F(LimitsTest, LeavesRoomForAGraph) {
  Create(Text{"vector { dimensions: 512 } index { graph { degree: 8 build_width: 8 search_width: 16 } }"});
  ExpectToSettleAndRestart(Fill([](uint32_t number) { return UniformVectors(500, 512, number); }));
}

// A row of 8 bytes becomes one of 8,000, and only once the fit has seen its categories.
TEST_F(LimitsTest, LeavesRoomForOneHotColumns) {
  Create(Text{kNominal + "index { kd_tree {} }"});
  EXPECT_THAT(Add(NominalRows(0, 100'000, 1000)), IsOutOfMemory());
  ExpectToSettleAndRestart(Fill([](size_t number) { return NominalRows(500 * number, 500, 1000); }));
}

TEST_F(LimitsTest, ACrowdOfLargeWritesStaysWithinTheLimit) {
  Create(Text{"vector { dimensions: 128 }"});
  const v1::UpsertPointsRequest request = UpsertOf("c", UniformVectors(7000, 128, 1));
  std::atomic<uint64_t> stored = 0;
  std::vector<std::jthread> writers(100);
  for (std::jthread& writer : writers) {
    writer = std::jthread([&] {
      const absl::Status status = Call(&Points::UpsertPoints, request).status();
      stored += status.ok() ? 7000 : 0;
      // When gRPC's buffers are full it resets calls and connections.
      EXPECT_TRUE(status.ok() || absl::IsResourceExhausted(status) || absl::IsUnavailable(status)) << status;
    });
  }
  writers.clear();
  // A write may have been stored and then reset.
  const uint64_t count = client_.DeleteAllPoints("c").value();
  EXPECT_GE(count, stored);
  EXPECT_EQ(count % 7000, 0);
  EXPECT_TRUE(Eventually([&] { return Add(UniformVectors(1000, 128, 1)).ok(); }));
}

TEST_F(LimitsTest, ALearningCallThatOutgrowsTheMemoryIsStopped) {
  Create(Text{"vector { dimensions: 2048 }"});
  std::vector<v1::Point> points;
  points.reserve(900);
  // Raising 200 small classes to the size of the large one would make 800 MB of points.
  for (int i = 0; i < 900; ++i)
    points.push_back(
        VectorPoint("", std::vector<float>(2048, static_cast<float>(i)), i < 400 ? std::to_string(i / 2) : "many"));
  for (auto at = points.begin(); at != points.end(); at += 100) Upsert({at, at + 100});
  Settle();
  EXPECT_THAT(client_.Balance(Text{"collection: 'c' destination: 'd' k: 1"}).status(),
              HasError(StatusCode::kResourceExhausted, "short of memory"));
  EXPECT_EQ(client_.ListCollections().value().size(), 1);
  EXPECT_EQ(client_.Diagnose(Text{"collection: 'c'"}).value().point_count(), 900);
}

// Puts scratch folders in memory while it lives, where there is such a place. On a disk the syncs would take a minute.
class QuickScratch {
 protected:
  QuickScratch() {
    if (access("/dev/shm", W_OK) == 0) setenv("TMPDIR", "/dev/shm", 1);
  }
  ~QuickScratch() { setenv("TMPDIR", usual_.c_str(), 1); }

 private:
  const std::filesystem::path usual_ = std::filesystem::temp_directory_path();
};

class ChurnTest : protected QuickScratch, public LimitsTest {};

TEST_F(ChurnTest, CollectionsAndNamesThatComeAndGoLeaveNothingBehind) {
  const auto churn = [&](int first, int end) {
    for (int i = first; i < end; ++i) {
      const std::string name = "n" + std::to_string(i);
      Must(client_.CreateCollection(name, Text{"vector { dimensions: 16 }"}).status());
      if (i % 10 == 0) Must(client_.UpsertPoints(UpsertOf(name, UniformVectors(5000, 16, i))).status());
      Must(client_.DeleteCollection(name));
      EXPECT_TRUE(absl::IsNotFound(client_.Search(SearchOf(name, UniformVectors(1, 16, i), 1)).status()));
    }
  };
  const auto series = [&] { return std::ranges::count(Scrape(), '\n'); };
  churn(0, 10);
  const double descriptors = Descriptors(server_.pid());
  const auto lines = series();
  const double memory = ResidentMiB(server_.pid());
  const double disk = DiskMiB(server_.data_dir());
  churn(10, 510);
  EXPECT_EQ(Descriptors(server_.pid()), descriptors);
  EXPECT_EQ(series(), lines);
  EXPECT_LT(ResidentMiB(server_.pid()), memory + 8);
  EXPECT_EQ(DiskMiB(server_.data_dir()), disk);
}

TEST(MemoryFlagTest, RefusesWhatIsNoUsableSize) {
  for (const char* size : {"512", "-1G", "lots", "1X", "99999999999T"}) {
    const Outcome outcome = RunProgram({{Knnd::Program(), "--memory-limit", size, "--listen", "nowhere"}});
    EXPECT_THAT(outcome.err, ::testing::HasSubstr("--memory-limit")) << size;
  }
}

}  // namespace
}  // namespace knn::testing
