#include <algorithm>
#include <thread>

#include "tests/core/rig.h"
#include "tests/support/random_points.h"

namespace knn::testing {
namespace {

v1::CollectionSpec OneColumn(v1::Scaling scaling) {
  v1::CollectionSpec spec = Text{R"(table { columns { name: "x" } })"};
  spec.set_scaling(scaling);
  return spec;
}

// NaN is a missing value.
v1::FeatureFit FitOf(v1::Scaling scaling, const std::vector<double>& values) {
  Rig rig(OneColumn(scaling));
  for (const double value : values) rig.Upsert({std::isnan(value) ? RowPoint("", {}) : RowPoint("", {{"x", value}})});
  rig.Settle();
  return rig.collection().Describe(true).fit().features(0);
}

std::vector<v1::Point> RandomRows(size_t count, Random& random) {
  std::vector<v1::Point> points(count);
  for (v1::Point& point : points) point = RandomRow("", random);
  return points;
}

uint64_t FitVersion(Rig& rig) { return rig.collection().snapshot()->space().fit().version(); }

TEST(FitTest, ScalersFollowImputation) {
  // With the median filled in, the column is -8, 1, 2, 3, 7.
  const std::vector<double> values = {3, NAN, -8, 7, 1};
  const auto scaler = [&](v1::Scaling scaling) {
    const v1::FeatureFit fit = FitOf(scaling, values);
    EXPECT_EQ(fit.median(), 2);
    return std::pair(fit.center(), fit.width());
  };
  EXPECT_EQ(scaler(v1::SCALING_NONE), std::pair(0.0, 1.0));
  EXPECT_EQ(scaler(v1::SCALING_Z_SCORE), std::pair(1.0, std::sqrt(122.0 / 5)));
  EXPECT_EQ(scaler(v1::SCALING_MIN_MAX), std::pair(-8.0, 15.0));
  EXPECT_EQ(scaler(v1::SCALING_MAX_ABS), std::pair(0.0, 8.0));
  EXPECT_EQ(scaler(v1::SCALING_ROBUST), std::pair(2.0, 2.0));
}

TEST(FitTest, TellsAConstantColumnFromATinyOne) {
  for (const v1::Scaling scaling : {v1::SCALING_Z_SCORE, v1::SCALING_MIN_MAX, v1::SCALING_ROBUST}) {
    EXPECT_EQ(FitOf(scaling, {0.1, 0.1, 0.1}).width(), 1);
  }
  EXPECT_EQ(FitOf(v1::SCALING_MAX_ABS, {0, 0}).width(), 1);
  EXPECT_EQ(FitOf(v1::SCALING_Z_SCORE, {NAN, NAN}).width(), 1);
  EXPECT_DOUBLE_EQ(FitOf(v1::SCALING_Z_SCORE, {1e-15, 2e-15, 3e-15}).width(), std::sqrt(2.0 / 3) * 1e-15);
  EXPECT_DOUBLE_EQ(FitOf(v1::SCALING_Z_SCORE, {-1e-200, 1e-200}).width(), 1e-200);
  EXPECT_DOUBLE_EQ(FitOf(v1::SCALING_Z_SCORE, {-1e150, 1e150}).width(), 1e150);
}

TEST(FitTest, DoesNotDependOnTheOrderOfRows) {
  Random random(1);
  std::vector<v1::Point> points = RandomRows(500, random);
  const auto fit = [&] {
    v1::CollectionSpec spec = MixedTableSpec();
    spec.set_scaling(v1::SCALING_Z_SCORE);
    spec.mutable_metric()->mutable_mahalanobis();
    Rig rig(spec);
    rig.Upsert(points);
    rig.Settle();
    return rig.collection().Describe(true).fit().SerializeAsString();
  };
  const std::string first = fit();
  std::ranges::shuffle(points, random);
  EXPECT_EQ(fit(), first);
}

TEST(FitTest, ASmallTableAnswersAsIfFittedOnEveryRowSoFar) {
  Random random(2);
  v1::CollectionSpec spec = MixedTableSpec();
  spec.set_scaling(v1::SCALING_Z_SCORE);
  Rig rig(spec);
  std::vector<v1::Point> points;
  for (int i = 0; i < 60; ++i) {
    rig.Upsert({points.emplace_back(RandomRow(std::to_string(i), random))});
    const v1::Point query = RandomRow("", random);
    ASSERT_TRUE(Oracle(spec, points).Confirms(query, 5, rig.Search(query, 5)));
  }
}

TEST(FitTest, ALargeTableRefitsAfterAQuarterOfItsRowsOrANewCategory) {
  Rig rig(Text{R"(table { columns { name: "x" } columns { name: "c" type: COLUMN_TYPE_NOMINAL } })"},
          {.small_cells = 10, .background = false});
  const auto refits_after = [&](size_t count, const std::string& category) {
    const uint64_t before = FitVersion(rig);
    rig.Upsert(std::vector(count, RowPoint("", {{"x", 1.0}, {"c", category}})));
    rig.Search(RowPoint("", {}), 1);
    rig.collection().Maintain();
    return FitVersion(rig) > before;
  };
  EXPECT_TRUE(refits_after(100, "a"));
  EXPECT_FALSE(refits_after(24, "a"));
  EXPECT_TRUE(refits_after(1, "a"));
  EXPECT_FALSE(refits_after(1, "a"));
  EXPECT_TRUE(refits_after(1, "b"));
}

TEST(FitTest, ATableThatHasJustGrownLargeIsFittedBeforeItAnswers) {
  Random random(3);
  Rig rig(MixedTableSpec(), {.small_cells = 60, .background = false});
  const auto fitted_after = [&](size_t count) {
    rig.Upsert(RandomRows(count, random));
    rig.Restart();
    Must(rig.collection().RefitForQueries(nullptr));
    return rig.collection().snapshot()->space().fit().point_count();
  };
  EXPECT_EQ(fitted_after(10), 10);
  EXPECT_EQ(fitted_after(1), 11);
  EXPECT_EQ(fitted_after(1), 11);
}

TEST(FitTest, AColumnWithNoValuesPlaysNoPart) {
  Rig rig(Text{"table { columns { name: 'x' } columns { name: 'z' } }"});
  rig.Upsert({RowPoint("a", {{"x", 1.0}}), RowPoint("b", {{"x", 2.0}})});
  EXPECT_THAT(rig.Search(RowPoint("", {{"x", 1.0}, {"z", 1000.0}}), 2),
              ::testing::ElementsAre(Hit{"a", 0}, Hit{"b", 2}));
}

TEST(FitTest, SettlesByItselfOnceWritesPause) {
  Random random(4);
  Rig rig(MixedTableSpec(), {.pause = std::chrono::milliseconds(10)});
  rig.Upsert(RandomRows(5, random));
  for (int tries = 0; tries < 3000 && !rig.collection().Describe(false).settled(); ++tries) {
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  EXPECT_EQ(rig.collection().Describe(true).fit().point_count(), 5);
}

TEST(FitTest, ExtremeScalesGiveNoNaN) {
  Rig rig(Text{R"(table { columns { name: "x" weight: 1e150 } })"});
  rig.Upsert({RowPoint("a", {{"x", 0.0}}), RowPoint("b", {{"x", 1e-300}})});
  EXPECT_EQ(rig.Search(RowPoint("", {{"x", 0.0}}), 1)[0], (Hit{"a", 0}));
  EXPECT_THAT(rig.Search(RowPoint("", {{"x", 1e150}}), 2),
              ::testing::ElementsAre(Hit{"a", INFINITY}, Hit{"b", INFINITY}));
}

TEST(FitTest, ASingularCovarianceKeepsDistancesWithinTheData) {
  Rig rig(Text{"vector { dimensions: 3 } metric { mahalanobis {} }"});
  rig.Upsert({VectorPoint("a", {0, 0, 7})});
  EXPECT_THAT(rig.Search(VectorPoint("", {3, 4, 7}), 1), ::testing::ElementsAre(Hit{"a", 5}));
  // Along their line the three have a deviation of one step.
  rig.Upsert({VectorPoint("b", {1, 10, 7}), VectorPoint("c", {2, 20, 7})});
  const std::vector<Hit> hits = rig.Search(VectorPoint("", {3, 30, 7}), 3);
  for (size_t i = 0; i < hits.size(); ++i) EXPECT_NEAR(hits[i].distance, i + 1.0, 1e-12);
  rig.Restart();
  EXPECT_EQ(rig.Search(VectorPoint("", {3, 30, 7}), 3), hits);
  EXPECT_TRUE(rig.collection().Describe(true).fit().regularized());
}

TEST(FitTest, OneFarPointDoesNotMakeACovarianceSingular) {
  Rig rig(Text{"vector { dimensions: 2 } metric { mahalanobis {} }"});
  rig.Upsert({VectorPoint("a", {1, -1}), VectorPoint("b", {-1, 1}), VectorPoint("far", {1e6, 1e6})});
  // Any three points of a plane are 2 apart once whitened.
  const std::vector<Hit> hits = rig.Search(VectorPoint("", {1, -1}), 3);
  EXPECT_NEAR(hits[1].distance, 2, 1e-3);
  EXPECT_NEAR(hits[2].distance, 2, 1e-3);
  EXPECT_FALSE(rig.collection().Describe(true).fit().regularized());
}

TEST(FitTest, ATableOfOnlyCategoriesWorksFromEmpty) {
  Rig rig(Text{R"(table { columns { name: "c" type: COLUMN_TYPE_NOMINAL } } metric { manhattan {} })"});
  EXPECT_TRUE(rig.Search(RowPoint("", {{"c", "x"}}), 3).empty());
  rig.Upsert({RowPoint("x", {{"c", "x"}}), RowPoint("y", {{"c", "y"}})});
  EXPECT_THAT(rig.Search(RowPoint("", {{"c", "y"}}), 3), ::testing::ElementsAre(Hit{"y", 0}, Hit{"x", 2}));
  EXPECT_THAT(rig.Search(RowPoint("", {{"c", "z"}}), 3), ::testing::ElementsAre(Hit{"x", 1}, Hit{"y", 1}));
}

}  // namespace
}  // namespace knn::testing
