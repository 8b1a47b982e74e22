// Work and memory stay in proportion under data and histories that defeat naive indexes. Work is counted, not timed.
#include "core/learn/predict.h"
#include "tests/core/rig.h"
#include "tests/support/random_points.h"

namespace knn::testing {
namespace {

using ::testing::ElementsAre;

class GrowthTest : public ::testing::TestWithParam<std::string> {
 protected:
  static v1::CollectionSpec Spec() {
    return Text{"vector { dimensions: 2 } scaling: SCALING_NONE metric { euclidean {} } index { " + GetParam() +
                " {} }"};
  }
  static bool IsTree() { return GetParam() != "flat"; }

  std::vector<v1::Point> Gaussians(size_t count) {
    std::vector<v1::Point> points;
    points.reserve(count);
    for (size_t i = 0; i < count; ++i) points.push_back(RandomVector(std::to_string(i), Shape::kGaussian, 2, random_));
    return points;
  }

  Random random_{3};
};

TEST_P(GrowthTest, HoldsManyCopiesOfTwoPoints) {
  Rig rig(Spec());
  for (const float x : {1.0F, 2.0F}) rig.Upsert(std::vector(100'000, VectorPoint("", {x, 0})));
  rig.Settle();
  EXPECT_THAT(rig.Search(VectorPoint("", {2, 1}), 2), ElementsAre(Hit{"000000100000", 1}, Hit{"000000100001", 1}));
  // Raw values, id, 32 bytes, and 6 bytes a dimension.
  EXPECT_LE(rig.collection().snapshot()->bytes(), 200'000 * (8 + 12 + 32 + 12));
}

TEST_P(GrowthTest, KeepsFewSegmentsWhenSortedPointsComeOneByOne) {
  Rig rig(Spec(), {.seal_rows = 64, .background = false});
  for (int i = 0; i < 5000; ++i) {
    rig.Upsert({VectorPoint("", {static_cast<float>(i), 0})});
    rig.collection().Maintain();
    ASSERT_LE(rig.collection().snapshot()->views().size(), 8);
  }
  EXPECT_THAT(rig.Search(VectorPoint("", {1234.25, 0}), 2),
              ElementsAre(Hit{"000000001234", 0.25}, Hit{"000000001235", 0.75}));
  EXPECT_LE(rig.distances_computed(), IsTree() ? 256 : 5200);
}

TEST_P(GrowthTest, AnOutlierCostsOtherQueriesNothing) {
  std::vector<v1::Point> points = Gaussians(20'000);
  points[10'000] = VectorPoint("far", {1e30, -1e30});
  Rig rig(Spec());
  rig.Upsert(points);
  rig.Settle();
  const Oracle oracle(Spec(), points);
  const std::vector<v1::Point> queries = Gaussians(20);
  const auto hits = rig.Search(queries, {.k = 5});
  EXPECT_LE(rig.distances_computed() / queries.size(), IsTree() ? 200 : 20'000);
  for (size_t i = 0; i < queries.size(); ++i) EXPECT_TRUE(oracle.Confirms(queries[i], 5, hits[i]));
  // The filter, not only the tree, stays sharp: it leaves the reference about k rows.
  EXPECT_LE(rig.rows_refined() / queries.size(), 6);
  EXPECT_TRUE(oracle.Confirms(points[10'000], 5, rig.Search(points[10'000], 5)));
}

TEST_P(GrowthTest, FillingAndEmptyingLeavesNothingBehind) {
  Rig rig(Spec(), {.seal_rows = 64, .background = false});
  for (int round = 0; round < 50; ++round) {
    const std::vector<v1::Point> points = Gaussians(200);
    rig.Upsert(points);
    rig.collection().Maintain();
    ASSERT_TRUE(Oracle(Spec(), points).Confirms(points[0], 10, rig.Search(points[0], 10)));
    std::vector<std::string> ids;
    ids.reserve(points.size());
    for (const v1::Point& point : points) ids.push_back(point.id());
    ASSERT_EQ(rig.Delete(ids), 200);
    ASSERT_EQ(rig.collection().snapshot()->bytes(), 0);
  }
}

TEST_P(GrowthTest, APointThatKeepsMovingIsFoundOnceAtItsLastPlace) {
  Rig rig(Spec(), {.seal_rows = 4, .background = false});
  rig.Upsert(Gaussians(100));
  rig.Settle();
  const size_t bytes = rig.collection().snapshot()->bytes();
  for (int step = 1; step <= 1000; ++step) {
    const v1::Point point = VectorPoint("mover", {100 + static_cast<float>(step), 0});
    if (step % 2 == 0) rig.Delete({"mover"});
    rig.Upsert({point});
    if (step % 7 == 0) rig.Settle();
    if (step % 97 == 0) rig.Restart();
    const std::vector<Hit> hits = rig.Search(point, 2);
    ASSERT_EQ(hits[0], (Hit{"mover", 0}));
    ASSERT_GT(hits[1].distance, 90);
    ASSERT_LE(rig.collection().snapshot()->bytes(), 2 * bytes);
  }
}

TEST_P(GrowthTest, VacuumsASegmentThatIsMostlyDeleted) {
  Rig rig(Spec());
  rig.Upsert(Gaussians(1000));
  rig.Settle();
  std::vector<std::string> ids(900);
  for (size_t i = 0; i < ids.size(); ++i) ids[i] = std::to_string(i);
  rig.Delete(ids);
  rig.collection().Maintain();
  EXPECT_EQ(rig.collection().snapshot()->views()[0].segment().size(), 100);
}

// Large enough for the batch to be spread over threads.
TEST_P(GrowthTest, ALargeBatchAnswersAsSingleQueriesDo) {
  Rig rig(Spec());
  rig.Upsert(Gaussians(40'000));
  rig.Settle();
  const std::vector<v1::Point> queries = Gaussians(1100);
  const auto hits = rig.Search(queries, {.k = 3, .sort_by_home = true});
  for (size_t i = 0; i < queries.size(); ++i) ASSERT_EQ(hits[i], rig.Search(queries[i], 3));
  EXPECT_TRUE(Oracle(Spec(), rig.Dump()).Confirms(queries[0], 3, hits[0]));
}

TEST_P(GrowthTest, ACancelledSearchStops) {
  Rig rig(Spec());
  rig.Upsert(Gaussians(20'000));
  rig.Settle();
  const SearchOptions cancelled{.k = 100, .is_cancelled = [] { return true; }};
  EXPECT_THAT([&] { rig.Search(Gaussians(50'000), cancelled); },
              ::testing::ThrowsMessage<std::exception>(::testing::HasSubstr("CANCELLED")));
}

TEST_P(GrowthTest, ACancelledRegressionStops) {
  Rig rig(Spec());
  rig.Upsert({Text{"vector { values: [0, 0] } targets: 1"}});
  NeighborLists lists;
  lists.neighbors.assign(100'000, {1, {0, 0}});
  lists.starts = {0, 100'000};
  v1::RegressionBatch batch;
  const auto always = [] { return true; };
  EXPECT_TRUE(absl::IsCancelled(
      Regress(*rig.collection().snapshot(), lists, Text{"uniform {}"}, v1::AVERAGE_MEAN, always, batch)));
}

INSTANTIATE_TEST_SUITE_P(All, GrowthTest, ::testing::ValuesIn(kIndexes), [](const auto& info) { return info.param; });

}  // namespace
}  // namespace knn::testing
