// The LSH index against a brute force: its recall, and all that it must do as any index does.
#include <set>

#include "core/features/spec.h"
#include "tests/core/index_suite.h"
#include "tests/core/recall.h"
#include "tests/support/random_points.h"

namespace knn::testing {
namespace {

using ::testing::ElementsAre;

class LshBase {
 protected:
  static v1::CollectionSpec SpecOf(const std::string& rest, const std::string& settings = "recall: 0.9") {
    return ResolveSpec(Text{rest + " scaling: SCALING_NONE index { lsh { " + settings + " } }"}).value();
  }

  // Points near one of 60 centres: a vector or a row is a centre's plus noise, and the others keep most of its parts.
  v1::Point Draw(const v1::CollectionSpec& spec, const std::string& id, float scale = 1) {
    Random center(random_() % 60);
    const auto part = [&](uint32_t range) { return (random_() % 5 == 0 ? (center(), random_()) : center()) % range; };
    const auto number = [&] {
      return static_cast<float>(center() % 60) / 10 - 5 + std::normal_distribution<float>()(random_);
    };
    v1::Point point;
    point.set_id(id);
    for (size_t i = 0; i < spec.vector().dimensions(); ++i) point.mutable_vector()->add_values(scale * number());
    for (const v1::Column& column : spec.table().columns()) {
      (*point.mutable_row()->mutable_fields())[column.name()].set_number_value(
          spec.metric().has_haversine() ? 5 * number() : part(2));
    }
    for (size_t i = 0; i < spec.bits().length(); ++i) point.mutable_bits()->push_back("01"[part(2)]);
    for (size_t i = 0; i < spec.text().length(); ++i) point.mutable_text()->push_back("ACGT"[part(4)]);
    for (uint32_t i = 0; spec.has_tokens() && i < 16; ++i)
      point.mutable_tokens()->add_values(std::to_string(part(300)));
    for (uint32_t i = 0; spec.has_sparse() && i < 16; ++i) {
      point.mutable_sparse()->add_indices(20 * i + part(20));
      point.mutable_sparse()->add_values(number());
    }
    (*point.mutable_attributes())["n"].set_integer(random_() % 100);
    return point;
  }

  std::vector<v1::Point> Some(const v1::CollectionSpec& spec, size_t count, float scale = 1) {
    std::vector<v1::Point> points;
    points.reserve(count);
    for (size_t i = 0; i < count; ++i) points.push_back(Draw(spec, std::to_string(i), scale));
    return points;
  }

  Random random_{11};
};

std::string YesOrNoTable(const std::string& metric) {
  std::string table = "table {";
  for (int i = 0; i < 40; ++i) table += " columns { name: 'c" + std::to_string(i) + "' }";
  return table + " } metric { " + metric + " {} }";
}

class LshRecallTest : public LshBase, public ::testing::TestWithParam<std::string> {};

TEST_P(LshRecallTest, ReachesItsTargetAtEveryKWithoutScanning) {
  const v1::CollectionSpec spec = SpecOf(GetParam());
  const std::vector<v1::Point> points = Some(spec, 3000);
  Rig rig(spec);
  rig.Upsert(points);
  rig.Settle();
  const Oracle oracle(spec, points);
  const std::vector<v1::Point> queries = Some(spec, 120);
  EXPECT_GE(Recall(rig, oracle, queries, {.k = 1}), 0.83);
  EXPECT_GE(Recall(rig, oracle, queries, {.k = 70}), 0.88);
  EXPECT_GE(Recall(rig, oracle, queries, {.k = 10}), 0.88);
  EXPECT_LT(rig.distances_computed(), queries.size() * points.size() / 3);

  const v1::Collection described = rig.collection().Describe(true);
  const v1::LshReport& report = described.lsh();
  EXPECT_GE(described.measured_recall(), 0.9);
  EXPECT_GT(report.near().collision(), report.far().collision());
  EXPECT_NEAR(report.near().found(),
              1 - std::pow(1 - std::pow(report.near().collision(), report.hashes()), report.tables()), 1e-12);
  EXPECT_TRUE(std::is_sorted(report.curve().begin(), report.curve().end(),
                             [](auto& a, auto& b) { return a.found() > b.found(); }));
  EXPECT_GE(report.largest_bucket_size(), report.mean_bucket_size());
  rig.ExpectToSurviveARestart(queries);
  EXPECT_EQ(rig.collection().Describe(true).lsh().DebugString(), report.DebugString());
}

INSTANTIATE_TEST_SUITE_P(
    All, LshRecallTest,
    ::testing::Values(
        "vector { dimensions: 30 }", "vector { dimensions: 8 }", "vector { dimensions: 30 } metric { manhattan {} }",
        "vector { dimensions: 30 } metric { cosine {} }", "vector { dimensions: 6 } metric { mahalanobis {} }",
        "table { columns { name: 'lat' } columns { name: 'lon' } } metric { haversine {} }", YesOrNoTable("hamming"),
        YesOrNoTable("jaccard"), "bits { length: 100 }", "bits { length: 100 } metric { jaccard {} }",
        "text { length: 30 }", "tokens {}", "tokens {} metric { cosine {} }", "sparse {}",
        "sparse {} metric { euclidean {} }", "sparse {} metric { jaccard {} }"));

class LshTest : public LshBase, public ::testing::Test {
 protected:
  LshTest() {
    rig_.Upsert(points_);
    rig_.Settle();
  }

  const v1::CollectionSpec spec_ = SpecOf("vector { dimensions: 30 }");
  const std::vector<v1::Point> points_ = Some(spec_, 3000);
  const std::vector<v1::Point> queries_ = Some(spec_, 100);
  const Oracle oracle_{spec_, points_};
  Rig rig_{spec_};
};

TEST_F(LshTest, AQueryCanAskForLessOrMoreOrExactness) {
  double last_recall = 0;
  uint64_t last_distances = 0;
  for (const double target : {0.3, 0.8, 0.99, 1.0}) {
    const double recall = Recall(rig_, oracle_, queries_, {.k = 10, .recall = target});
    EXPECT_GE(recall, target == 1 ? 1 : target - 0.02);
    EXPECT_GE(recall, last_recall);
    EXPECT_GT(rig_.distances_computed(), last_distances);
    last_recall = recall;
    last_distances = rig_.distances_computed();
  }
}

TEST_F(LshTest, KeepsItsRecallUnderFiltersAndARadius) {
  for (const int percent : {1, 10, 50}) {
    std::vector<v1::Point> passing = points_;
    std::erase_if(passing, [&](const v1::Point& point) { return point.attributes().at("n").integer() >= percent; });
    const v1::Filter filter = Text{"attribute: 'n' range { lt { integer: " + std::to_string(percent) + " } }"};
    EXPECT_GE(Recall(rig_, Oracle(spec_, passing), {queries_.begin(), queries_.begin() + 60}, {.k = 10}, filter), 0.88)
        << percent;
  }
  const auto count = [&](double recall) {
    size_t total = 0;
    for (const std::vector<Hit>& hits : rig_.Search(queries_, {.k = 200, .radius = 7, .recall = recall})) {
      total += hits.size();
      EXPECT_TRUE(hits.empty() || hits.back().distance <= 7);
    }
    return static_cast<double>(total);
  };
  ASSERT_GT(count(1), 500);
  EXPECT_GE(count(0.9) / count(1), 0.88);
}

TEST_F(LshTest, FindsKHitsForAQueryFarFromEveryBucket) {
  for (const char* settings : {"recall: 0.9", "probes: 1"}) {
    Must(rig_.TryAlter("index { lsh { " + std::string(settings) + " } }"));
    for (const float value : {1e4F, -3e38F}) {
      const v1::Point far = VectorPoint("", std::vector<float>(30, value));
      EXPECT_TRUE(oracle_.Confirms(far, 10, rig_.Search(far, 10)));
    }
  }
}

TEST_F(LshTest, HasTheSameRecallOnDataOfAnotherScale) {
  const double plain = Recall(rig_, oracle_, queries_, {.k = 10});
  for (const float scale : {1000.0F, -0.001F}) {
    const std::vector<v1::Point> points = Some(spec_, 3000, scale);
    Rig rig(spec_);
    rig.Upsert(points);
    rig.Settle();
    EXPECT_NEAR(Recall(rig, Oracle(spec_, points), Some(spec_, 100, scale), {.k = 10}), plain, 0.05);
    EXPECT_LT(rig.distances_computed(), 2 * rig_.distances_computed());
  }
}

// A held-out point's twins are found for nothing, which says little of a new query.
TEST_F(LshTest, ReachesItsTargetForNewQueriesWhenEveryPointHasTwins) {
  std::vector<v1::Point> points = points_;
  for (size_t i = 0; i < points.size(); ++i) *points[i].mutable_vector() = points_[i / 12].vector();
  rig_.Upsert(points);
  rig_.Settle();
  EXPECT_GE(Recall(rig_, Oracle(spec_, points), Some(spec_, 600), {.k = 5}), 0.89);
}

TEST_F(LshTest, RetunesWhenTheDataHasMoved) {
  const double width = rig_.collection().Describe(true).lsh().width();
  rig_.Upsert(Some(spec_, 3000, 100));
  rig_.Settle();
  EXPECT_GT(rig_.collection().Describe(true).lsh().width(), 30 * width);
}

TEST_F(LshTest, HandSetShapesAreKeptRepeatForASeedAndMoveRecallAsTheTheorySays) {
  const auto recall_of = [&](const std::string& settings) {
    Must(rig_.TryAlter("index { lsh { width: 20 " + settings + " } }"));
    return Recall(rig_, oracle_, queries_, {.k = 5});
  };
  const double base = recall_of("hashes: 6 tables: 4 probes: 1");
  const v1::LshReport report = rig_.collection().Describe(true).lsh();
  EXPECT_TRUE(report.hashes() == 6 && report.tables() == 4 && report.width() == 20 && report.probes() == 1);
  const auto hits = rig_.Search(queries_, {.k = 5});
  rig_.Restart();
  EXPECT_EQ(rig_.Search(queries_, {.k = 5}), hits);
  EXPECT_LT(recall_of("hashes: 8 tables: 4 probes: 1"), base - 0.05);
  EXPECT_GT(recall_of("hashes: 6 tables: 12 probes: 1"), base + 0.1);
  EXPECT_GT(recall_of("hashes: 6 tables: 4 probes: 8"), base + 0.1);
  EXPECT_NEAR(recall_of("hashes: 6 tables: 4 probes: 1 seed: 5"), base, 0.1);
  EXPECT_NE(rig_.Search(queries_, {.k = 5}), hits);
}

TEST_F(LshTest, FindsLivePointsBehindDeletedOnesAndAfterRefilling) {
  std::vector<std::string> nearest;
  const auto hits = rig_.Search({queries_[0]}, {.k = 2700, .recall = 1});
  nearest.reserve(hits[0].size());
  for (const Hit& hit : hits[0]) nearest.push_back(hit.id);
  rig_.Delete(nearest);
  EXPECT_GE(Recall(rig_, Oracle(spec_, rig_.Dump()), queries_, {.k = 10}), 0.88);

  Rig rig(spec_, {.seal_rows = 64, .background = false});
  double total = 0;
  for (int round = 0; round < 50; ++round) {
    v1::DeletePointsResponse response;
    Must(rig.collection().Delete(Text{"all: true"}, response));
    const std::vector<v1::Point> points = Some(spec_, 300);
    rig.Upsert(points);
    rig.collection().Maintain();
    total += Recall(rig, Oracle(spec_, points), Some(spec_, 5), {.k = 3});
  }
  EXPECT_TRUE(rig.collection().Describe(true).has_lsh());
  EXPECT_GE(total / 50, 0.88);
}

// With tables that bring every neighbour, any miss is the screen's.
class LshScreenTest : public LshBase, public ::testing::Test {
 protected:
  void TearDown() override { hwy::SetSupportedTargetsForTest(0); }

  static void ExpectExact(const v1::CollectionSpec& spec, const std::vector<v1::Point>& points,
                          const std::vector<v1::Point>& queries) {
    Rig rig(spec);
    rig.Upsert(points);
    rig.Settle();
    const Oracle oracle(spec, points);
    const auto hits = rig.Search(queries, {.k = 10});
    for (size_t i = 0; i < queries.size(); ++i) EXPECT_TRUE(oracle.Confirms(queries[i], 10, hits[i]));
    rig.Restart();
    for (const int64_t target : SimdTargets()) {
      hwy::SetSupportedTargetsForTest(target);
      EXPECT_EQ(rig.Search(queries, {.k = 10, .sort_by_home = true}), hits) << hwy::TargetName(target);
    }
  }
};

// The prefixes hold all of a gap, so their bound is at its tightest. A third of the points are all but twins.
TEST_F(LshScreenTest, PrefixesLoseNoNeighbor) {
  std::normal_distribution<float> normal;
  for (const size_t dimensions : {130, 390}) {
    std::vector<v1::Point> points;
    std::vector<float> values(dimensions);
    for (size_t i = 0; i < 4260; ++i) {
      const bool is_twin = i % 3 == 0;
      for (size_t axis = 0; axis < dimensions; ++axis)
        values[axis] = axis >= 20 ? values[axis % 20] : is_twin ? 3 + normal(random_) / 1000 : normal(random_);
      points.push_back(VectorPoint(std::to_string(i), values));
    }
    ExpectExact(
        SpecOf("vector { dimensions: " + std::to_string(dimensions) + " }", "hashes: 1 tables: 2 width: 1e9 probes: 1"),
        {points.begin() + 60, points.end()}, {points.begin(), points.begin() + 60});
  }
}

TEST_F(LshScreenTest, SignaturesLoseNoNeighbor) {
  std::vector<v1::Point> points(1060);
  for (size_t i = 0; i < points.size(); ++i) {
    points[i].set_id(std::to_string(i));
    std::set<uint32_t> members;
    for (size_t left = i % 53 == 0 ? 0 : 20 + random_() % 100; left > 0; --left)
      members.insert(random_() % (1 + random_() % 64 * (random_() % 64)));
    points[i].mutable_tokens();
    for (const uint32_t member : members) points[i].mutable_tokens()->add_values(std::to_string(member));
  }
  ExpectExact(SpecOf("tokens {}", "hashes: 1 tables: 512 probes: 1"), {points.begin() + 60, points.end()},
              {points.begin(), points.begin() + 60});
}

TEST(LshEdgeTest, FindsTheOnlyPointsThatPassAFilterAtTheFarEndOfALine) {
  for (const char* settings : {"", "probes: 1 width: 2"}) {
    Rig rig(Text{"vector { dimensions: 1 } index { lsh { " + std::string(settings) + " } }"});
    std::vector<v1::Point> points(1000);
    for (int i = 0; i < 1000; ++i)
      points[i] = VectorPoint(std::to_string(i), {static_cast<float>(i)}, i < 995 ? "near" : "far");
    rig.Upsert(points);
    rig.Settle();
    EXPECT_THAT(rig.Search({points[0]}, {.k = 5}, Text{"label: true equals { text: 'far' }"})[0],
                ElementsAre(Hit{"995", 995}, Hit{"996", 996}, Hit{"997", 997}, Hit{"998", 998}, Hit{"999", 999}));
  }
}

TEST(LshEdgeTest, ServesPointsThatAreAllAlikeOrWild) {
  Random random(4);
  for (const std::string metric : {"euclidean", "cosine", "manhattan"}) {
    for (const Shape shape : {Shape::kOutliers, Shape::kTiny, Shape::kHuge, Shape::kHeavyTails, Shape::kGrid}) {
      const v1::CollectionSpec spec =
          Text{"vector { dimensions: 25 } scaling: SCALING_NONE index { lsh {} } metric { " + metric + " {} }"};
      std::vector<v1::Point> points(400);
      for (size_t i = 0; i < points.size(); ++i) {
        points[i] = shape == Shape::kGrid ? VectorPoint(std::to_string(i), std::vector<float>(25, 0))
                                          : RandomVector(std::to_string(i), shape, 25, random);
      }
      Rig rig(spec);
      rig.Upsert(points);
      rig.Settle();
      EXPECT_GE(Oracle(spec, points).Recall(points[9], 10, rig.Search(points[9], 10)), 0.5)
          << metric << static_cast<int>(shape);
    }
  }
}

TEST(LshEdgeTest, RefusesSettingsThatAreOutOfRangeOrTakeTooMuchMemory) {
  const auto resolve = [](const std::string& settings, const std::string& rest = "vector { dimensions: 4 }") {
    return ResolveSpec(Text{rest + " index { lsh { " + settings + " } }"}).status();
  };
  for (const char* recall : {"0", "1", "nan", "95"})
    EXPECT_THAT(resolve(std::string("recall: ") + recall), IsInvalid("recall is"));
  for (const char* width : {"0", "-1", "inf", "nan"})
    EXPECT_THAT(resolve(std::string("width: ") + width), IsInvalid("width is"));
  EXPECT_THAT(resolve("hashes: 65"), IsInvalid("hashes is 65; the limit is 64"));
  EXPECT_THAT(resolve("tables: 513"), IsInvalid("the limit is 512"));
  EXPECT_THAT(resolve("probes: 65"), IsInvalid("the limit is 64"));
  EXPECT_THAT(resolve("probes: 2 recall: 0.9"), IsInvalid("either recall or probes"));
  EXPECT_THAT(resolve("probes: 2", "tokens {}"), IsInvalid("use more tables"));
  EXPECT_THAT(resolve("width: 2", "sparse {}"), IsInvalid("cosine have no width"));
  EXPECT_THAT(resolve("", "vector { dimensions: 4 } metric { chebyshev {} }"),
              IsInvalid("lsh cannot search vectors under chebyshev"));
  std::string table = "table {";
  for (int i = 0; i < 60; ++i) table += " columns { type: COLUMN_TYPE_NOMINAL name: '" + std::to_string(i) + "' }";
  EXPECT_THAT(resolve("hashes: 64 tables: 512", table + " }"), IsInvalid("hash functions' memory"));
  EXPECT_THAT(resolve("hashes: 64 tables: 512", "vector { dimensions: 4096 }"), IsInvalid("hash functions' memory"));

  Rig rig(Text{"bits { length: 8 } index { lsh { tables: 512 } }"});
  v1::UpsertPointsRequest request = Text{"features { bit_vectors { length: 8 } }"};
  request.mutable_features()->mutable_bit_vectors()->mutable_packed()->assign(100'000, 'x');
  for (int i = 0; i < 20; ++i) rig.TryUpsert(request).value();
  EXPECT_THAT(rig.TryUpsert(request).status(), IsInvalid("hash tables' memory"));
}

}  // namespace
}  // namespace knn::testing
