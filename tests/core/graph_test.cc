// The graph index against a brute force: its recall, and all that it must do as any index does.
#include "core/features/spec.h"
#include "core/parallel/parallel_for.h"
#include "tests/core/index_suite.h"
#include "tests/core/recall.h"

namespace knn::testing {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::Field;
using ::testing::SizeIs;

using Points = std::vector<v1::Point>;

v1::CollectionSpec SpecOf(size_t dimensions, const std::string& rest = "", const std::string& settings = "") {
  return ResolveSpec(Text{"vector { dimensions: " + std::to_string(dimensions) + " } " + rest + " index { graph { " +
                          settings + " } }"})
      .value();
}

// Vectors near a space of 8 dimensions, about 20 centres in it. Their ids count from `first`.
Points Draw(size_t dimensions, size_t count, uint32_t first) {
  Random fixed(1);
  Random random(first + 2);
  const auto normals = [](size_t size, Random& from) {
    std::vector<float> values(size);
    std::ranges::generate(values, [&, normal = std::normal_distribution<float>()]() mutable { return normal(from); });
    return values;
  };
  const std::vector<float> basis = normals(8 * dimensions, fixed);
  const std::vector<float> centers = normals(size_t{8} * 20, fixed);
  Points points;
  for (size_t i = 0; i < count; ++i) {
    std::vector<float> values = normals(dimensions, random);
    const size_t center = random() % 20;
    for (size_t part = 0; const float noise : normals(8, random)) {
      for (size_t axis = 0; axis < dimensions; ++axis)
        values[axis] += 5 * (centers[8 * center + part] + noise) * basis[8 * axis + part];
      ++part;
    }
    v1::Point& point = points.emplace_back(VectorPoint(std::to_string(first + i), values));
    (*point.mutable_attributes())["n"].set_integer(random() % 100);
    (*point.mutable_attributes())["center"].set_integer(center);
  }
  return points;
}

Points Queries(size_t dimensions, size_t count = 100) { return Draw(dimensions, count, 1'000'000); }

std::vector<std::string> IdsOf(std::span<const v1::Point> points) {
  std::vector<std::string> ids(points.size());
  std::ranges::transform(points, ids.begin(), [](const v1::Point& point) { return point.id(); });
  return ids;
}

v1::GraphReport Fill(Rig& rig, const Points& points) {
  rig.Upsert(points);
  rig.Settle();
  return rig.collection().Describe(true).graph();
}

// Each form that a walk can compare, under each norm, with the kernels of each instruction set.
struct Form {
  friend std::ostream& operator<<(std::ostream& out, const Form& form) { return out << form.metric << form.dimensions; }

  size_t dimensions;
  const char* metric;
  const char* walks_on;
};

class GraphFormTest : public ::testing::TestWithParam<std::tuple<Form, int64_t>> {
 protected:
  void SetUp() override { hwy::SetSupportedTargetsForTest(std::get<1>(GetParam())); }
  void TearDown() override { hwy::SetSupportedTargetsForTest(0); }
};

TEST_P(GraphFormTest, ReachesItsTargetWithoutScanningAndIsExactOnRequest) {
  const Form form = std::get<0>(GetParam());
  const v1::CollectionSpec spec =
      SpecOf(form.dimensions, "metric { " + std::string(form.metric) + " {} }", "degree: 12 build_width: 24");
  const Points points = Draw(form.dimensions, 4200, 0);
  Rig rig(spec);
  EXPECT_EQ(Fill(rig, points).walks_on(), form.walks_on);
  const Oracle oracle(spec, points);
  const Points queries = Queries(form.dimensions, 50);
  EXPECT_GE(Recall(rig, oracle, queries, {.k = 10}), 0.92);
  EXPECT_LT(rig.distances_computed(), queries.size() * points.size() / 4);
  EXPECT_EQ(rig.Search(queries, {.k = 10, .sort_by_home = true}), rig.Search(queries, {.k = 10}));
  const auto exact = rig.Search({queries.begin(), queries.begin() + 5}, {.k = 10, .recall = 1});
  for (size_t i = 0; i < exact.size(); ++i) EXPECT_TRUE(oracle.Confirms(queries[i], 10, exact[i]));
}

INSTANTIATE_TEST_SUITE_P(All, GraphFormTest,
                         ::testing::Combine(::testing::Values(Form{10, "euclidean", "floats"},
                                                              Form{10, "manhattan", "floats"},
                                                              Form{10, "dot", "floats"}, Form{40, "cosine", "bytes"},
                                                              Form{40, "manhattan", "bytes"}, Form{40, "dot", "bytes"},
                                                              Form{90, "euclidean", "principal components"},
                                                              Form{90, "dot", "principal components"}),
                                            ::testing::ValuesIn(SimdTargets())));

class GraphShapeTest : public ::testing::TestWithParam<std::tuple<Shape, std::string>> {};

TEST_P(GraphShapeTest, KeepsItsRecallOnHardValues) {
  const auto& [shape, metric] = GetParam();
  Random random(5);
  Points points(2100);
  for (size_t i = 0; i < points.size(); ++i) points[i] = RandomVector(std::to_string(i), shape, 20, random);
  const Points queries(points.end() - 100, points.end());
  points.resize(2000);
  const v1::CollectionSpec spec = SpecOf(20, "metric { " + metric + " {} }", "recall: 0.9 degree: 16 build_width: 32");
  Rig rig(spec);
  Fill(rig, points);
  EXPECT_GE(Recall(rig, Oracle(spec, points), queries, {.k = 5}), 0.85);
}

INSTANTIATE_TEST_SUITE_P(All, GraphShapeTest,
                         ::testing::Combine(::testing::Values(Shape::kGaussian, Shape::kGrid, Shape::kLargeOffset,
                                                              Shape::kHeavyTails, Shape::kOutliers, Shape::kTiny,
                                                              Shape::kHuge, Shape::kFarClusters),
                                            ::testing::Values("euclidean", "manhattan", "dot")));

class GraphTest : public ::testing::Test {
 protected:
  static constexpr size_t kDimensions = 24;

  const v1::CollectionSpec spec_ = SpecOf(kDimensions, "", "degree: 12 build_width: 40");
  const Points points_ = Draw(kDimensions, 5000, 0);
  const Points queries_ = Queries(kDimensions, 150);
  Rig rig_{spec_};
  const v1::GraphReport report_ = Fill(rig_, points_);
};

TEST_F(GraphTest, TheTargetHoldsAtEveryKAndIsReported) {
  const Oracle oracle(spec_, points_);
  for (const size_t k : {1, 5, 10, 50, 150, 4999, 6000}) {
    const Points queries(queries_.begin(), queries_.begin() + (k > 150 ? 2 : 150));
    EXPECT_GE(Recall(rig_, oracle, queries, {.k = k}), k == 1 ? 0.91 : 0.93) << k;
  }
  EXPECT_NEAR(rig_.collection().Describe(true).measured_recall(), Recall(rig_, oracle, queries_, {.k = 10}), 0.02);
  EXPECT_EQ(report_.node_count(), points_.size());
  EXPECT_LE(report_.mean_degree(), 12);
  EXPECT_GE(report_.search_width(), 10);
  EXPECT_LT(report_.curve().begin()->recall(), report_.curve().rbegin()->recall());
}

TEST_F(GraphTest, AQueryCanAskForLessOrMore) {
  const Oracle oracle(spec_, points_);
  uint64_t last_distances = 0;
  for (const double target : {0.5, 0.97, 0.99, 0.999999}) {
    EXPECT_GE(Recall(rig_, oracle, queries_, {.k = 10, .recall = target}), target - 0.02);
    EXPECT_GT(rig_.distances_computed(), std::exchange(last_distances, rig_.distances_computed()));
  }
}

TEST_F(GraphTest, AFixedWidthSetsTheEffort) {
  uint64_t last_distances = 0;
  for (const std::string width : {"1", "30", "100"}) {
    Must(rig_.TryAlter("index { graph { degree: 12 build_width: 40 search_width: " + width + " } }"));
    EXPECT_THAT(rig_.Search(queries_, {.k = 5}), Each(SizeIs(5)));
    EXPECT_GT(rig_.distances_computed(), std::exchange(last_distances, rig_.distances_computed()));
    EXPECT_EQ(rig_.collection().Describe(true).graph().added_count(), 0);
  }
}

TEST_F(GraphTest, KeepsItsRecallUnderFilters) {
  // The last leaves most queries far from every point that passes.
  for (const auto& [name, end] : {std::pair("n", 1), {"n", 10}, {"n", 50}, {"n", 90}, {"center", 10}}) {
    Points passing = points_;
    std::erase_if(passing, [&, name = name, end = end](const v1::Point& point) {
      return point.attributes().at(name).integer() >= end;
    });
    const v1::Filter filter =
        Text{"attribute: '" + std::string(name) + "' range { lt { integer: " + std::to_string(end) + " } }"};
    const Oracle oracle(spec_, passing);
    EXPECT_GE(Recall(rig_, oracle, queries_, {.k = 10}, filter), 0.93) << name << end;
    // So few queries do not have the points copied out.
    EXPECT_GE(Recall(rig_, oracle, {queries_.begin(), queries_.begin() + 3}, {.k = 10}, filter), end < 50 ? 0.9 : 0.8)
        << name << end;
  }
}

TEST_F(GraphTest, AWalkThroughUnwantedPointsSoonGivesWayToAScan) {
  const auto hits = rig_.Search({queries_[0]}, {.k = 2000, .recall = 1});
  std::vector<std::string> nearest(2000);
  std::ranges::transform(hits[0], nearest.begin(), &Hit::id);
  rig_.Delete(nearest);
  EXPECT_TRUE(Oracle(spec_, rig_.Dump()).Confirms(queries_[0], 10, rig_.Search(queries_[0], 10)));
  EXPECT_LT(rig_.distances_computed(), 3000 + 1000);
}

TEST_F(GraphTest, ARadiusIsInclusiveAndHasTheRecall) {
  const auto exact = rig_.Search(queries_, {.k = 60, .recall = 1});
  double found = 0;
  for (size_t i = 0; i < queries_.size(); ++i) {
    const auto hits = rig_.Search({queries_[i]}, {.k = 10'000, .radius = exact[i].back().distance})[0];
    EXPECT_LT(rig_.distances_computed(), points_.size());
    for (const Hit& hit : hits) EXPECT_EQ(std::ranges::count(exact[i], hit), 1);
    found += static_cast<double>(hits.size());
  }
  EXPECT_GE(found / 60 / static_cast<double>(queries_.size()), 0.93);
  EXPECT_THAT(rig_.Search({points_[7]}, {.k = 10'000, .radius = 0})[0], ElementsAre(Hit{"7", 0}));
}

TEST_F(GraphTest, EveryPointFindsItself) {
  const auto hits = rig_.Search(points_, {.k = 1, .recall = 0.5});
  for (size_t i = 0; i < hits.size(); ++i) EXPECT_THAT(hits[i], ElementsAre(Hit{points_[i].id(), 0}));
}

TEST_F(GraphTest, AnswersDependOnNeitherTheBatchNorTheThreads) {
  const auto together = rig_.Search(queries_, {.k = 10});
  for (size_t i = 0; i < queries_.size(); ++i) EXPECT_EQ(rig_.Search(queries_[i], 10), together[i]);
  const size_t threads = ThreadCount();
  SetThreadCount(1);
  Rig other(spec_);
  Fill(other, points_);
  SetThreadCount(threads);
  EXPECT_EQ(other.Search(queries_, {.k = 10}), together);
}

TEST_F(GraphTest, CopiesShareANodeAndAllOfThemAreFound) {
  Points more;
  for (size_t i = 0; i < 800; ++i) {
    more.push_back(queries_[i % 4]);
    more.back().set_id("copy" + std::to_string(1000 + i));
    (*more.back().mutable_attributes())["n"].set_integer(i / 8);
  }
  EXPECT_EQ(Fill(rig_, more).node_count(), points_.size() + 4);
  const Oracle oracle(spec_, rig_.Dump());
  for (size_t i = 0; i < 4; ++i) {
    for (const size_t k : {5, 200}) EXPECT_TRUE(oracle.Confirms(queries_[i], k, rig_.Search(queries_[i], k)));
  }
  rig_.Delete({"copy1000", "copy1004"});
  EXPECT_THAT(rig_.Search(queries_[0], 2), ElementsAre(Hit{"copy1008", 0}, Hit{"copy1012", 0}));
  for (const double recall : {0.9, 1.0}) {
    EXPECT_THAT(
        rig_.Search({queries_[0]}, {.k = 2, .recall = recall}, Text{"attribute: 'n' range { gt { integer: 9 } }"})[0],
        ElementsAre(Hit{"copy1080", 0}, Hit{"copy1084", 0}));
  }
}

TEST_F(GraphTest, FindsAPointFarFromAllTheOthers) {
  for (const float value : {1e3F, 1e8F, 1e30F}) {
    const v1::Point far = VectorPoint("far", std::vector(kDimensions, value));
    Fill(rig_, {far});
    EXPECT_THAT(rig_.Search(far, 1), ElementsAre(Hit{"far", 0}));
    for (const float share : {0.6F, 0.9F, 3.0F}) {
      EXPECT_THAT(rig_.Search(VectorPoint("", std::vector(kDimensions, share * value)), 1),
                  ElementsAre(Field(&Hit::id, "far")));
    }
    EXPECT_GE(Recall(rig_, Oracle(spec_, rig_.Dump()), queries_, {.k = 10}), 0.93);
    EXPECT_LT(rig_.distances_computed(), queries_.size() * points_.size() / 4);
  }
}

TEST_F(GraphTest, FindsLivePointsBehindDeletedOnes) {
  for (const size_t count : {900, 3600}) {
    const auto hits = rig_.Search({queries_[0]}, {.k = count, .recall = 1});
    std::vector<std::string> nearest(count);
    std::ranges::transform(hits[0], nearest.begin(), &Hit::id);
    rig_.Delete(nearest);
    const Oracle oracle(spec_, rig_.Dump());
    EXPECT_GE(Recall(rig_, oracle, {queries_[0]}, {.k = 10}), 0.9);
    EXPECT_GE(Recall(rig_, oracle, queries_, {.k = 10}), 0.93);
  }
}

TEST_F(GraphTest, MergesExtendItAndItStaysAsGoodAsAFreshOne) {
  // Every point is replaced twice over.
  Points live = points_;
  for (uint32_t round = 1; round <= 8; ++round) {
    rig_.Delete(IdsOf(std::span(live).first(1250)));
    const Points added = Draw(kDimensions, 1250, 10'000 * round);
    EXPECT_EQ(Fill(rig_, added).added_count(), added.size());
    live.erase(live.begin(), live.begin() + 1250);
    live.insert(live.end(), added.begin(), added.end());
  }
  const Oracle oracle(spec_, live);
  EXPECT_GE(Recall(rig_, oracle, queries_, {.k = 10}), 0.93);
  Rig fresh(spec_);
  Fill(fresh, live);
  fresh.Search(queries_, {.k = 10});
  EXPECT_LT(rig_.distances_computed(), fresh.distances_computed() * 5 / 4);
}

TEST_F(GraphTest, AGraphFromTheCacheIsExtendedAsAnyOther) {
  rig_.ExpectToSurviveARestart(queries_);
  rig_.Upsert(Draw(kDimensions, 30, 10'000));
  rig_.Restart();
  rig_.Settle();
  EXPECT_EQ(rig_.collection().Describe(true).graph().added_count(), 30);
  EXPECT_GE(Recall(rig_, Oracle(spec_, rig_.Dump()), queries_, {.k = 10}), 0.93);
}

TEST_F(GraphTest, AnotherMetricOrDegreeGetsANewGraph) {
  for (const char* settings : {"metric { manhattan {} }", "index { graph { degree: 8 build_width: 40 } }"}) {
    Must(rig_.TryAlter(settings));
    EXPECT_EQ(rig_.collection().Describe(true).graph().added_count(), points_.size());
  }
}

// A hundred clusters in so many dimensions that the way to one tells little of the others.
TEST(GraphClusterTest, KeepsItsRecallWhenAQuerysOwnClusterIsFilteredOutOrGone) {
  Random random(4);
  const auto draw = [&](uint32_t number) {
    Random center(number % 100);
    std::vector<float> values(96);
    for (float& value : values)
      value = 1.5F * std::normal_distribution<float>()(center) + std::normal_distribution<float>()(random);
    return VectorPoint(std::to_string(number), values, number % 2 == 0 ? "kept" : "gone");
  };
  Points points;
  Points kept;
  Points queries;
  for (uint32_t i = 0; i < 8000; ++i) points.push_back(draw(i));
  for (uint32_t i = 0; i < 8000; i += 2) kept.push_back(points[i]);
  for (uint32_t i = 0; i < 100; ++i) queries.push_back(draw(i));
  const v1::CollectionSpec spec = SpecOf(96, "", "degree: 16 build_width: 32");
  Rig rig(spec);
  Fill(rig, points);
  const Oracle oracle(spec, kept);
  EXPECT_GE(Recall(rig, oracle, queries, {.k = 10}, Text{"label: true equals { text: 'kept' }"}), 0.93);
  v1::DeletePointsResponse response;
  Must(rig.collection().Delete(Text{"filter { label: true equals { text: 'gone' } }"}, response));
  EXPECT_GT(Fill(rig, {kept[0]}).search_width(), 0);
  EXPECT_GE(Recall(rig, oracle, queries, {.k = 10}), 0.93);
}

TEST(GraphDotTest, WalksWhereLengthsVaryMuchAndAfterARestart) {
  Random random(6);
  Points points(6100);
  for (size_t i = 0; i < points.size(); ++i) {
    points[i] = RandomVector(std::to_string(i), Shape::kGaussian, 20, random);
    const float length = std::lognormal_distribution<float>(0, 0.5)(random);
    for (float& value : *points[i].mutable_vector()->mutable_values()) value *= length;
  }
  const Points queries(points.end() - 100, points.end());
  points.resize(6000);
  const v1::CollectionSpec spec = SpecOf(20, "metric { dot {} }", "build_width: 48");
  Rig rig(spec);
  Fill(rig, points);
  EXPECT_GE(Recall(rig, Oracle(spec, points), queries, {.k = 10}), 0.93);
  EXPECT_LT(rig.distances_computed(), queries.size() * points.size() / 4);
  rig.ExpectToSurviveARestart(queries);
}

TEST(GraphFitTest, ANewFitKeepsTheLinksUnlessItMovesThePointsFar) {
  const v1::CollectionSpec spec = SpecOf(8, "scaling: SCALING_Z_SCORE", "degree: 12 build_width: 40");
  Rig rig(spec);
  Fill(rig, Draw(8, 3000, 0));
  EXPECT_EQ(Fill(rig, Draw(8, 300, 10'000)).added_count(), 300);
  // Five of the axes shrink to nothing.
  EXPECT_EQ(Fill(rig, {VectorPoint("far", {1e9, 1e9, 1e9, 1e9, 1e9, 0, 0, 0})}).added_count(), 3301);
  EXPECT_GE(Recall(rig, Oracle(spec, rig.Dump()), Queries(8), {.k = 10}), 0.93);
}

TEST(GraphFitTest, SearchesTablesWithMissingValuesAndCategories) {
  v1::CollectionSpec spec = MixedTableSpec();
  spec.mutable_index()->mutable_graph();
  spec = ResolveSpec(spec).value();
  Random random(3);
  Points points(3100);
  for (size_t i = 0; i < points.size(); ++i) points[i] = RandomRow(std::to_string(i), random);
  const Points queries(points.end() - 100, points.end());
  points.resize(3000);
  Rig rig(spec);
  EXPECT_GT(Fill(rig, points).search_width(), 0);
  EXPECT_GE(Recall(rig, Oracle(spec, points), queries, {.k = 10}), 0.93);
  rig.ExpectToSurviveARestart(queries);
}

TEST(GraphEdgeTest, FindsTheOnlyPointsThatPassAFilterAtTheFarEndOfALine) {
  for (const int passing : {5, 1500}) {
    Rig rig(SpecOf(1));
    Points points(2000);
    for (int i = 0; i < 2000; ++i)
      points[i] = VectorPoint(std::to_string(i), {static_cast<float>(i)}, i < 2000 - passing ? "near" : "far");
    EXPECT_GT(Fill(rig, points).search_width(), 0);
    const auto hits = rig.Search({points[0]}, {.k = 5}, Text{"label: true equals { text: 'far' }"})[0];
    ASSERT_THAT(hits, SizeIs(5));
    for (int i = 2000 - passing; const Hit& hit : hits) {
      EXPECT_EQ(hit, (Hit{std::to_string(i), static_cast<double>(i)}));
      ++i;
    }
  }
}

TEST(GraphEdgeTest, FillingAndEmptyingLeavesNoTrace) {
  const v1::CollectionSpec spec = SpecOf(4, "", "degree: 8 build_width: 16");
  Rig rig(spec);
  double total = 0;
  for (uint32_t round = 0; round < 50; ++round) {
    const Points points = Draw(4, 1100, 10'000 * round);
    EXPECT_EQ(Fill(rig, points).node_count(), points.size());
    total += Recall(rig, Oracle(spec, points), Queries(4, 10), {.k = 3});
    rig.Delete(IdsOf(points));
  }
  EXPECT_GE(total / 50, 0.93);
}

TEST(GraphEdgeTest, OneIdMovedAThousandTimesIsOneHitAtItsLastPlace) {
  Rig rig(SpecOf(4, "", "degree: 8 build_width: 16"));
  Fill(rig, Draw(4, 1100, 0));
  const size_t bytes = rig.collection().Describe(true).memory_bytes();
  Points places = Queries(4, 1000);
  for (size_t i = 0; i < places.size(); ++i) {
    places[i].set_id("moving");
    rig.Delete({"moving"});
    rig.Upsert({places[i]});
    if (i % 50 == 49) rig.Settle();
    if (i % 170 == 0) rig.Restart();
    ASSERT_THAT(rig.Search(places[i], 1), ElementsAre(Hit{"moving", 0})) << i;
  }
  EXPECT_EQ(std::ranges::count(rig.Search(places[0], 2000), "moving", &Hit::id), 1);
  EXPECT_EQ(rig.collection().Describe(true).graph().node_count(), 1101);
  EXPECT_LT(rig.collection().Describe(true).memory_bytes(), bytes * 11 / 10);
}

TEST(GraphEdgeTest, FewDistinctPointsAreScanned) {
  Rig rig(SpecOf(2));
  Points points(2000);
  for (size_t i = 0; i < points.size(); ++i)
    points[i] = VectorPoint(std::to_string(1000 + i), {static_cast<float>(i % 2), 0});
  Fill(rig, points);
  EXPECT_TRUE(rig.collection().Describe(true).active_index().has_flat());
  EXPECT_THAT(rig.Search(points[1], 2), ElementsAre(Hit{"1001", 0}, Hit{"1003", 0}));
}

TEST(GraphSpecTest, RefusesWhatItCannotDo) {
  const auto resolve = [](const std::string& rest, const std::string& settings) {
    return ResolveSpec(Text{rest + " index { graph { " + settings + " } }"}).status();
  };
  const std::string vectors = "vector { dimensions: 3 }";
  EXPECT_THAT(resolve(vectors, "degree: 3"), IsInvalid("degree is 3; expected 4 to 256"));
  EXPECT_THAT(resolve(vectors, "degree: 257"), IsInvalid("degree is 257"));
  EXPECT_THAT(resolve(vectors, "build_width: 4097"), IsInvalid("build_width"));
  EXPECT_THAT(resolve(vectors, "search_width: 65537"), IsInvalid("search_width"));
  EXPECT_THAT(resolve(vectors, "recall: 1"), IsInvalid("recall is 1"));
  EXPECT_THAT(resolve(vectors, "recall: 0.9 search_width: 9"), IsInvalid("either recall or search_width"));
  for (const std::string rest : {"vector { dimensions: 3 } metric { chebyshev {} }", "bits { length: 8 }",
                                 "sparse {} metric { dot {} }", "tokens {}"}) {
    EXPECT_THAT(resolve(rest, ""), IsInvalid("graph cannot search"));
  }
}

}  // namespace
}  // namespace knn::testing
