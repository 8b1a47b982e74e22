// Dense vectors and tables on every index, metric and SIMD instruction set, against a brute force.
#include "tests/core/index_suite.h"

namespace knn::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::Field;

using IndexTest = IndexSuite;

TEST_P(IndexTest, MatchesBruteForceOnHardVectors) {
  for (const Shape shape : {Shape::kGaussian, Shape::kGrid, Shape::kLargeOffset, Shape::kHeavyTails, Shape::kOutliers,
                            Shape::kTiny, Shape::kHuge, Shape::kFarClusters}) {
    for (const size_t dimensions : {1, 2, 7, 20}) {
      SCOPED_TRACE(::testing::Message() << "shape " << static_cast<int>(shape) << ", " << dimensions << " dimensions");
      const auto make = [&](const std::string& id) { return RandomVector(id, shape, dimensions, random_); };
      const std::vector<v1::Point> points = Some(dimensions == 2 ? 1500 : 400, make);
      std::vector<v1::Point> queries = Some(5, make);
      queries.push_back(points[3]);
      queries.push_back(VectorPoint("", std::vector<float>(dimensions, 0)));
      Rig rig(VectorSpec(dimensions));
      rig.Upsert(points);
      rig.Settle();
      Check(rig, Oracle(VectorSpec(dimensions), points), queries);
    }
  }
}

TEST_P(IndexTest, MatchesBruteForceAtEverySizeAroundABlock) {
  const auto make = [&](const std::string& id) { return RandomVector(id, Shape::kGaussian, 3, random_); };
  for (const size_t count : {1, 2, 31, 32, 33, 64, 65, 1024, 1025}) {
    const std::vector<v1::Point> points = Some(count, make);
    Rig rig(VectorSpec(3));
    rig.Upsert(points);
    rig.Settle();
    Check(rig, Oracle(VectorSpec(3), points), Some(3, make));
  }
}

TEST_P(IndexTest, MatchesAPipelineUnderEveryScaler) {
  for (const v1::Scaling scaling :
       {v1::SCALING_NONE, v1::SCALING_Z_SCORE, v1::SCALING_MIN_MAX, v1::SCALING_MAX_ABS, v1::SCALING_ROBUST}) {
    SCOPED_TRACE(v1::Scaling_Name(scaling));
    const auto check = [&](const v1::CollectionSpec& spec, auto make) {
      const std::vector<v1::Point> points = Some(300, make);
      Rig rig(spec);
      rig.Upsert(points);
      Check(rig, Oracle(spec, points), Some(8, make));
    };
    check(Spec(MixedTableSpec(), scaling), [&](const std::string& id) { return RandomRow(id, random_); });
    check(Spec(Text{"vector { dimensions: 3 weights: [3, 0, 0.25] }"}, scaling),
          [&](const std::string& id) { return RandomVector(id, Shape::kGaussian, 3, random_); });
  }
}

TEST_P(IndexTest, MatchesBruteForceAcrossSegmentsDeletesAndFilters) {
  CheckLifeCycle(VectorSpec(4), 1500,
                 [&](const std::string& id) { return RandomVector(id, Shape::kGrid, 4, random_); });
}

// Neighbours differ by less than a float32 can tell, far from where the copy is centred.
TEST_P(IndexTest, RanksTableNumbersThatFloat32Confuses) {
  const v1::CollectionSpec spec =
      Spec(Text{R"(table { columns { name: "a" } columns { name: "b" } })"}, v1::SCALING_NONE);
  const auto make = [&](const std::string& id) {
    const double base = random_() % 3 == 0 ? 1.7e9 : 0;
    return RowPoint(id,
                    {{"a", base + static_cast<double>(random_() % 3000)}, {"b", static_cast<double>(random_() % 50)}});
  };
  const std::vector<v1::Point> points = Some(900, make);
  Rig rig(spec);
  rig.Upsert(points);
  Check(rig, Oracle(spec, points), Some(20, make));
}

using NormTest = IndexSuite;

TEST_P(NormTest, BreaksTiesByIdWhateverTheOrderOfInsertion) {
  std::vector<v1::Point> points = {VectorPoint("a", {1, 0}), VectorPoint("b", {0, 1}), VectorPoint("c", {-1, 0}),
                                   VectorPoint("d", {0, -1})};
  do {
    Rig rig(VectorSpec(2));
    const auto first_two = [&] { return rig.Search(VectorPoint("", {0, 0}), 2); };
    for (const v1::Point& point : points) rig.Upsert({point});
    EXPECT_THAT(first_two(), ElementsAre(Hit{"a", 1}, Hit{"b", 1}));
    rig.Settle();
    EXPECT_THAT(first_two(), ElementsAre(Hit{"a", 1}, Hit{"b", 1}));
    rig.Restart();
    EXPECT_THAT(first_two(), ElementsAre(Hit{"a", 1}, Hit{"b", 1}));
  } while (std::ranges::next_permutation(points, {}, [](const v1::Point& point) { return point.id(); }).found);
}

TEST_P(NormTest, FindsLivePointsBehindManyDeletedOnes) {
  Rig rig(VectorSpec(2));
  std::vector<v1::Point> points;
  std::vector<std::string> nearest;
  for (int i = 1000; i < 2000; ++i) {
    points.push_back(VectorPoint(std::to_string(i), {1000, static_cast<float>(i - 1000)}));
    if (i < 1900) nearest.push_back(points.back().id());
  }
  rig.Upsert(points);
  rig.Settle();
  EXPECT_EQ(rig.Delete(nearest), 900);
  EXPECT_THAT(rig.Search(points[0], 3),
              ElementsAre(Field(&Hit::id, "1900"), Field(&Hit::id, "1901"), Field(&Hit::id, "1902")));
}

using MahalanobisTest = IndexTest;

TEST_P(MahalanobisTest, MatchesBruteForceOnCorrelatedVectors) {
  for (const Shape shape : {Shape::kGaussian, Shape::kGrid, Shape::kLargeOffset, Shape::kTiny, Shape::kHeavyTails}) {
    SCOPED_TRACE(static_cast<int>(shape));
    const auto make = [&](const std::string& id) {
      v1::Point point = RandomVector(id, shape, 4, random_);
      auto& values = *point.mutable_vector()->mutable_values();
      values[1] = 1000 * (values[0] + values[1] / 8);
      values[3] -= values[2];
      return point;
    };
    const v1::CollectionSpec spec = VectorSpec(4, shape == Shape::kGrid ? v1::SCALING_MIN_MAX : v1::SCALING_NONE);
    const std::vector<v1::Point> points = Some(600, make);
    Rig rig(spec);
    rig.Upsert(points);
    Check(rig, Oracle(spec, points), Some(6, make));
    EXPECT_FALSE(rig.collection().Describe(true).fit().regularized());
    if (shape == Shape::kGaussian) CheckLifeCycle(spec, 600, make);
  }
}

using HaversineTest = IndexTest;

TEST_P(HaversineTest, MatchesBruteForceWorldwideAndWithinAStreet) {
  const v1::CollectionSpec spec =
      Spec(Text{"table { columns { name: 'lat' } columns { name: 'lon' } }"}, v1::SCALING_NONE);
  const auto make = [&](const std::string& id) {
    std::uniform_real_distribution<double> unit(-1, 1);
    if (random_() % 3 == 0)
      return RowPoint(id, {{"lat", 65 + 1e-5 * unit(random_)}, {"lon", 180 + 1e-5 * unit(random_)}});
    return RowPoint(id, {{"lat", 90 * unit(random_)}, {"lon", 180 * unit(random_)}});
  };
  CheckLifeCycle(spec, 1500, make);
}

TEST_P(NormTest, ScansJustTheMatchesOfASelectiveFilter) {
  const auto make = [&](const std::string& id) {
    v1::Point point = RandomVector(id, Shape::kGaussian, 3, random_);
    (*point.mutable_attributes())["rare"].set_boolean(id.ends_with("00"));
    return point;
  };
  Rig rig(VectorSpec(3));
  rig.Upsert(Some(1500, make));
  rig.Settle();
  rig.Search(Some(30, make), {.k = 20}, Text{"attribute: 'rare' equals { boolean: true }"});
  EXPECT_LE(rig.distances_computed(), 30 * 32);
}

const std::vector<std::string> kNorms = {"euclidean {}", "manhattan {}",         "chebyshev {}",
                                         "cosine {}",    "minkowski { p: 1.5 }", "minkowski { p: 77 }"};

INSTANTIATE_TEST_SUITE_P(All, IndexTest, Under(kNorms), CaseName);
INSTANTIATE_TEST_SUITE_P(Dot, IndexTest, Under({"dot {}"}, {"flat"}), CaseName);
INSTANTIATE_TEST_SUITE_P(All, NormTest, Under(kNorms), CaseName);
INSTANTIATE_TEST_SUITE_P(All, MahalanobisTest, Under({"mahalanobis {}"}), CaseName);
INSTANTIATE_TEST_SUITE_P(All, HaversineTest, Under({"haversine {}"}), CaseName);

}  // namespace
}  // namespace knn::testing
