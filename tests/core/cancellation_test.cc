#include "core/parallel/cancellation.h"

#include <atomic>

#include "core/parallel/parallel_for.h"
#include "core/search/trial.h"
#include "tests/core/rig.h"
#include "tests/support/random_points.h"

namespace knn::testing {
namespace {

// Gives up when it is asked for the so-manieth time.
IsCancelled After(size_t polls) {
  return [polls, asked = std::make_shared<std::atomic<size_t>>()] { return ++*asked >= polls; };
}

TEST(CancellationTest, NoNestedLoopReturnsHalfDone) {
  for (size_t polls = 1; polls < 200; polls += 7) {
    EXPECT_FALSE(RunUnlessCancelled(After(polls), [] {
      ParallelFor(64, 1, [](size_t begin, size_t end) {
        for (size_t i = begin; i < end; ++i) {
          std::atomic<size_t> done = 0;
          ParallelFor(1000, 1, [&](size_t first, size_t last) { done += last - first; });
          EXPECT_EQ(done, 1000);
        }
      });
    }));
  }
}

TEST(CancellationTest, WorkThatCannotBeCancelledRunsToItsEndInsideWorkThatIs) {
  std::atomic<size_t> done = 0;
  EXPECT_FALSE(RunUnlessCancelled(After(1), [&] {
    RunUnlessCancelled(nullptr,
                       [&] { ParallelFor(1000, 1, [&](size_t first, size_t last) { done += last - first; }); });
    StopIfCancelled();
    ADD_FAILURE();
  }));
  EXPECT_EQ(done, 1000);
}

class CancelledIndexTest : public ::testing::TestWithParam<std::string> {
 protected:
  CancelledIndexTest() {
    std::vector<v1::Point> points(3000);
    for (size_t i = 0; i < points.size(); ++i)
      points[i] = RandomVector(std::to_string(i), Shape::kGaussian, 32, random_);
    rig_.Upsert(points);
  }

  Random random_{1};
  Rig rig_{Text{"vector { dimensions: 32 } index { flat {} }"}};
  const v1::UpdateCollectionRequest change_ = Text{"index { " + GetParam() + " {} }"};
};

TEST_P(CancelledIndexTest, ABuildThatStopsAtAnyPointChangesNothing) {
  const v1::Point query = RandomVector("", Shape::kGaussian, 32, random_);
  const std::vector<Hit> answer = rig_.Search(query, 5);
  v1::UpdateCollectionRequest change = change_;
  change.set_default_k(7);
  change.mutable_metric()->mutable_cosine();
  size_t polls = 1;
  for (absl::Status status; !(status = rig_.collection().Alter(change, After(polls))).ok(); polls *= 2) {
    ASSERT_TRUE(absl::IsCancelled(status)) << status;
    ASSERT_EQ(rig_.collection().snapshot()->schema().spec().default_k(), 5);
    ASSERT_EQ(rig_.Search(query, 5), answer);
    rig_.Upsert({VectorPoint("far" + std::to_string(polls), std::vector<float>(32, 100))});
  }
  EXPECT_GT(polls, 2);
  const size_t count = rig_.Dump().size();
  EXPECT_EQ(count, 3000 + std::countr_zero(polls));
}

TEST_P(CancelledIndexTest, AFinderStopsByItself) {
  Must(rig_.collection().Alter(change_));
  rig_.Settle();
  const std::shared_ptr<const Snapshot> snapshot = rig_.collection().snapshot();
  const Segment& segment = snapshot->views().front().segment();
  EXPECT_FALSE(RunUnlessCancelled(After(1), [&] {
    for (int pass = 0; pass < 100; ++pass) CountWork(segment.finder(), segment.embedding());
  }));
}

INSTANTIATE_TEST_SUITE_P(All, CancelledIndexTest,
                         ::testing::Values("auto", "flat", "kd_tree", "ball_tree", "vp_tree", "lsh", "graph"),
                         [](const auto& info) { return info.param; });

}  // namespace
}  // namespace knn::testing
