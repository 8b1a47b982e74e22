// One suite for every index, metric and SIMD instruction set, against a brute force.
#include <hwy/targets.h>

#include <algorithm>
#include <cctype>
#include <tuple>

#include "tests/core/rig.h"
#include "tests/support/random_points.h"

namespace knn::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::Field;

// The instruction sets that both this processor and the kernels have.
std::vector<int64_t> SimdTargets() {
  std::vector<int64_t> targets;
  for (int64_t rest = hwy::SupportedTargets(); rest != 0; rest &= rest - 1) {
    const int64_t target = rest & -rest;
    hwy::SetSupportedTargetsForTest(target);
    hwy::GetChosenTarget().Update(target);
    if (std::string_view(SimdTargetName()) == hwy::TargetName(target)) targets.push_back(target);
  }
  hwy::SetSupportedTargetsForTest(0);
  return targets;
}

class IndexTest : public ::testing::TestWithParam<std::tuple<std::string, std::string, int64_t>> {
 protected:
  void SetUp() override {
    hwy::SetSupportedTargetsForTest(std::get<2>(GetParam()));
    ASSERT_STREQ(SimdTargetName(), hwy::TargetName(std::get<2>(GetParam())));
  }
  void TearDown() override { hwy::SetSupportedTargetsForTest(0); }

  static v1::CollectionSpec Spec(v1::CollectionSpec spec, v1::Scaling scaling) {
    const auto& [index, metric, target] = GetParam();
    spec.MergeFrom(static_cast<v1::CollectionSpec>(Text{"index { " + index + " {} } metric { " + metric + " }"}));
    spec.set_scaling(scaling);
    return spec;
  }

  static v1::CollectionSpec VectorSpec(size_t dimensions, v1::Scaling scaling = v1::SCALING_NONE) {
    return Spec(Text{"vector { dimensions: " + std::to_string(dimensions) + " }"}, scaling);
  }

  template <typename Make>
  static std::vector<v1::Point> Some(size_t count, Make make) {
    std::vector<v1::Point> points;
    points.reserve(count);
    for (size_t i = 0; i < count; ++i) points.push_back(make(std::to_string(i)));
    return points;
  }

  // A search for everything filters nothing, so each smaller k must give its first hits to the bit.
  static void Check(Rig& rig, const Oracle& oracle, const std::vector<v1::Point>& queries) {
    const size_t all = rig.collection().snapshot()->count();
    const auto everything = rig.Search(queries, {.k = all});
    for (size_t i = 0; i < queries.size(); ++i) ASSERT_TRUE(oracle.Confirms(queries[i], all, everything[i]));
    for (const size_t k : {1, 5, 16, 33, 200}) {
      const auto hits = rig.Search(queries, {.k = k, .sort_by_home = false});
      ASSERT_EQ(rig.Search(queries, {.k = k, .sort_by_home = true}), hits);
      for (size_t i = 0; i < queries.size(); ++i) {
        ASSERT_EQ(hits[i], std::vector(everything[i].begin(), everything[i].begin() + std::min(k, all))) << "k " << k;
      }
    }
    // A radius that is exactly some hit's distance includes it, and its ties.
    for (size_t i = 0; i < queries.size(); ++i) {
      const double radius = everything[i][(i * 7) % all].distance;
      std::vector<Hit> in_range = everything[i];
      std::erase_if(in_range, [&](const Hit& hit) { return hit.distance > radius; });
      ASSERT_EQ(rig.Search({queries[i]}, {.k = all, .radius = radius})[0], in_range);
      in_range.resize(std::min<size_t>(in_range.size(), 4));
      ASSERT_EQ(rig.Search({queries[i]}, {.k = 4, .radius = radius})[0], in_range);
    }
  }

  Random random_{7};
};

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

TEST_P(IndexTest, MatchesBruteForceAcrossSegmentsTailAndDeletes) {
  Rig rig(VectorSpec(4), {.seal_rows = 20, .background = false});
  const auto make = [&](const std::string& id) { return RandomVector(id, Shape::kGrid, 4, random_); };
  for (const size_t count : {700, 120, 25, 3}) {
    rig.Upsert(Some(count, make));
    rig.collection().Maintain();
  }
  rig.Delete({"1", "30", "500", "699"});
  ASSERT_EQ(rig.collection().snapshot()->views().size(), 4);
  Check(rig, Oracle(VectorSpec(4), rig.Dump()), Some(10, make));
}

// One query searches past the rows that do not pass. A batch copies out those that do, if they are few.
TEST_P(IndexTest, MatchesBruteForceUnderFilters) {
  const auto make = [&](const std::string& id) {
    v1::Point point = RandomVector(id, Shape::kGrid, 3, random_);
    (*point.mutable_attributes())["n"].set_integer(random_() % 100);
    return point;
  };
  Rig rig(VectorSpec(3));
  rig.Upsert(Some(1500, make));
  rig.Settle();
  rig.Upsert(Some(100, make));
  const std::vector<v1::Point> queries = Some(30, make);
  for (const int percent : {0, 1, 10, 50}) {
    std::vector<v1::Point> passing = rig.Dump();
    std::erase_if(passing, [&](const v1::Point& point) { return point.attributes().at("n").integer() >= percent; });
    const Oracle oracle(VectorSpec(3), passing);
    const v1::Filter filter = Text{"attribute: 'n' range { lt { integer: " + std::to_string(percent) + " } }"};
    const auto hits = rig.Search(queries, {.k = 20}, filter);
    EXPECT_TRUE(percent != 1 || rig.distances_computed() <= queries.size() * 64) << rig.distances_computed();
    for (size_t i = 0; i < queries.size(); ++i) {
      ASSERT_TRUE(oracle.Confirms(queries[i], 20, hits[i]));
      ASSERT_EQ(rig.Search({queries[i]}, {.k = 20}, filter)[0], hits[i]);
    }
  }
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

TEST_P(IndexTest, BreaksTiesByIdWhateverTheOrderOfInsertion) {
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

TEST_P(IndexTest, FindsLivePointsBehindManyDeletedOnes) {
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
  const std::vector<v1::Point> points = Some(1500, make);
  Rig rig(spec);
  rig.Upsert(points);
  Check(rig, Oracle(spec, points), Some(12, make));
}

auto Under(const std::vector<std::string>& metrics) {
  return ::testing::Combine(::testing::ValuesIn(kIndexes), ::testing::ValuesIn(metrics),
                            ::testing::ValuesIn(SimdTargets()));
}

std::string NameOf(const ::testing::TestParamInfo<IndexTest::ParamType>& info) {
  auto [index, metric, target] = info.param;
  std::erase_if(metric, [](unsigned char c) { return std::isalnum(c) == 0; });
  return index + "_" + metric + "_" + hwy::TargetName(target);
}

INSTANTIATE_TEST_SUITE_P(All, IndexTest,
                         Under({"euclidean {}", "manhattan {}", "chebyshev {}", "cosine {}", "minkowski { p: 1.5 }",
                                "minkowski { p: 77 }"}),
                         NameOf);
INSTANTIATE_TEST_SUITE_P(All, MahalanobisTest, Under({"mahalanobis {}"}), NameOf);
INSTANTIATE_TEST_SUITE_P(All, HaversineTest, Under({"haversine {}"}), NameOf);

}  // namespace
}  // namespace knn::testing
