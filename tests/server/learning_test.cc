// What the learning calls share: progress, cancellation, their cap, and leaving queries alone.
#include <latch>
#include <thread>

#include "knn/v1/limits.h"
#include "tests/server/fixture.h"
#include "tests/support/random_points.h"

namespace knn::testing {
namespace {

// Left alone, this learns a metric for each of the folds, which takes minutes.
const std::string kEndless = "collection: 'c' validation { folds: 100 } projection { method: PROJECTION_METHOD_NCA }";

class LearningTest : public ServerFixture, public ::testing::Test {
 protected:
  LearningTest() {
    Create(Text{"vector { dimensions: 8 }"});
    Random random(1);
    for (int i = 0; i < 3000; ++i) {
      points_.emplace_back(RandomVector(std::to_string(i), Shape::kGaussian, 8, random))
          .set_label(i % 3 == 0 ? "A" : "B");
    }
    Upsert(points_);
  }

  // Whether the server comes to count so many calls of Evaluate as cancelled.
  bool Cancels(size_t count) const {
    const std::string end = "method=\"Evaluate\"} " + std::to_string(count) + "\n";
    for (int tries = 0; tries < 500; ++tries, std::this_thread::sleep_for(std::chrono::milliseconds(20))) {
      if (Scrape().find("code=\"CANCELLED\",collection=\"c\"," + end) != std::string::npos) return true;
    }
    return false;
  }

  std::vector<v1::Point> points_;
};

TEST_F(LearningTest, ReportsProgressAndStopsWhenCancelled) {
  std::vector<double> shares;
  const auto watch = [&](const v1::JobProgress& progress) {
    shares.push_back(progress.done());
    return shares.size() < 4 ? absl::OkStatus() : absl::AbortedError("enough");
  };
  EXPECT_EQ(client_.Evaluate(Text{kEndless}, watch).status(), absl::AbortedError("enough"));
  EXPECT_TRUE(std::ranges::is_sorted(shares));
  EXPECT_GT(shares.back(), shares.front());
  EXPECT_TRUE(Cancels(1)) << Scrape();
}

TEST_F(LearningTest, CapsTheCallsWhileQueriesAndWritesGoOn) {
  std::latch started(limits::kLearningCalls);
  std::atomic<bool> enough = false;
  std::vector<std::jthread> callers;
  callers.reserve(limits::kLearningCalls);
  for (size_t i = 0; i < limits::kLearningCalls; ++i) {
    callers.emplace_back([&] {
      bool is_first = true;
      const auto watch = [&](const v1::JobProgress& /*progress*/) {
        if (std::exchange(is_first, false)) started.count_down();
        return enough ? absl::AbortedError("enough") : absl::OkStatus();
      };
      EXPECT_TRUE(absl::IsAborted(client_.Evaluate(Text{kEndless}, watch).status()));
    });
  }
  started.wait();
  EXPECT_THAT(client_.Diagnose(Text{"collection: 'c'"}).status(),
              HasError(absl::StatusCode::kResourceExhausted, "4 learning calls"));
  Upsert({VectorPoint("new", std::vector<float>(8, 50))});
  EXPECT_EQ(Search(VectorPoint("", std::vector<float>(8, 50)), 1), (std::vector<Hit>{{"new", 0}}));
  enough = true;
  callers.clear();
  ASSERT_TRUE(Cancels(limits::kLearningCalls));
  EXPECT_EQ(client_.Diagnose(Text{"collection: 'c'"}).value().point_count(), 3001);
}

TEST_F(LearningTest, ACancelledProjectionChangesNothing) {
  const auto stop = [](const v1::JobProgress& progress) {
    return progress.done() > 0 ? absl::AbortedError("") : absl::OkStatus();
  };
  EXPECT_TRUE(absl::IsAborted(
      client_.FitProjection(Text{"collection: 'c' steps { method: PROJECTION_METHOD_NCA }"}, stop).status()));
  for (int tries = 0; tries < 500 && Scrape().find("method=\"FitProjection\"} 1") == std::string::npos; ++tries) {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
  EXPECT_NE(Scrape().find("code=\"CANCELLED\",collection=\"c\",method=\"FitProjection\"} 1"), std::string::npos);
  EXPECT_FALSE(client_.GetCollection("c").value().fit().has_projection());
}

TEST_F(LearningTest, ResamplingMakesANewCollectionAndNeverReplacesOne) {
  EXPECT_THAT(client_.Edit(Text{"collection: 'c' destination: 'c'"}).status(),
              HasError(absl::StatusCode::kAlreadyExists, "\"c\""));
  EXPECT_THAT(client_.Edit(Text{"collection: 'c' destination: '../x'"}).status(), IsInvalid("not valid"));
  EXPECT_THAT(client_.Condense(Text{"collection: 'c'"}).status(), IsInvalid("set destination"));
  EXPECT_THAT(client_.Balance(Text{"collection: 'c' destination: 'd' k: 1000"}).status(),
              HasError(absl::StatusCode::kFailedPrecondition, "class \"A\" (1000 points)"));
  EXPECT_EQ(client_.ListCollections().value().size(), 1);
  Must(client_.Balance(Text{"collection: 'c' destination: 'd'"}).status());
  EXPECT_EQ(client_.GetCollection("d").value().point_count(), 4000);
  EXPECT_EQ(Count(), 3000);
}

TEST_F(LearningTest, RefusesTooManyRefitsUnlessTheFitIsShared) {
  std::vector<v1::Point> more;
  for (int copy = 0; copy < 3; ++copy) more.insert(more.end(), points_.begin(), points_.end());
  for (v1::Point& point : more) point.clear_id();
  Upsert(more);
  const std::string request =
      "collection: 'c' settings { scaling: SCALING_Z_SCORE k: 3 } validation { leave_one_out: true ";
  EXPECT_THAT(client_.Evaluate(Text{request + "}"}).status(),
              HasError(absl::StatusCode::kFailedPrecondition, "12000 times"));
  // Each point has three copies.
  EXPECT_EQ(client_.Evaluate(Text{request + "shared_fit: true }"}).value().scores().accuracy(), 1);
}

}  // namespace
}  // namespace knn::testing
