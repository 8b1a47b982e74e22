// Bits, strings, counted columns, sparse vectors and tokens on every index that suits them, against a brute force.
#include "tests/core/index_suite.h"

namespace knn::testing {
namespace {

using ::testing::ElementsAre;

class DiscreteSuite : public IndexSuite {
 protected:
  void CheckKind(const std::string& features, size_t count, Shape values = Shape::kGaussian) {
    SCOPED_TRACE(features);
    const v1::CollectionSpec spec = Spec(Text{features}, v1::SCALING_NONE);
    CheckLifeCycle(spec, count, [&](const std::string& id) { return RandomDiscrete(id, spec, values, random_); });
  }
};

using CountTest = DiscreteSuite;

TEST_P(CountTest, MatchesBruteForceOnBits) {
  for (const int length : {1, 7, 32, 33, 200}) CheckKind("bits { length: " + std::to_string(length) + " }", 1200);
}

TEST_P(CountTest, MatchesBruteForceOnYesOrNoColumns) {
  v1::CollectionSpec spec = Spec(Text{R"(table { columns { name: "color" type: COLUMN_TYPE_NOMINAL }
                                                 columns { name: "off" weight: 0 } })"},
                                 v1::SCALING_NONE);
  for (int i = 0; i < 40; ++i) spec.mutable_table()->add_columns()->set_name(std::to_string(i));
  CheckLifeCycle(spec, 400, [&](const std::string& id) {
    v1::Point point =
        RowPoint(id, {{"color", std::to_string(random_() % 3)}, {"off", static_cast<double>(random_() % 2)}});
    for (int i = 0; i < 40; ++i) {
      if (random_() % 20 == 0) continue;
      (*point.mutable_row()->mutable_fields())[std::to_string(i)].set_number_value(random_() % 40 < 1U + i ? 1 : 0);
    }
    return point;
  });
}

using HammingTest = DiscreteSuite;

TEST_P(HammingTest, MatchesBruteForceOnStrings) {
  for (const int length : {1, 5, 70}) CheckKind("text { length: " + std::to_string(length) + " }", 600);
}

TEST_P(HammingTest, MatchesBruteForceOnMixedColumns) {
  v1::CollectionSpec spec = Spec(MixedTableSpec(), v1::SCALING_NONE);
  for (v1::Column& column : *spec.mutable_table()->mutable_columns()) column.clear_weight();
  CheckLifeCycle(spec, 600, [&](const std::string& id) { return RandomRow(id, random_); });
}

TEST_P(HammingTest, CountsAColumnOnceAndComparesWholeNumbers) {
  Rig rig(
      Spec(Text{"table { columns { name: 'n' } columns { name: 'c' type: COLUMN_TYPE_NOMINAL } }"}, v1::SCALING_NONE));
  rig.Upsert({RowPoint("a", {{"n", 1700000001.0}, {"c", "x"}}), RowPoint("b", {{"n", 1700000050.0}, {"c", "y"}}),
              RowPoint("c", {{"n", -0.0}, {"c", nullptr}})});
  EXPECT_THAT(rig.Search(RowPoint("", {{"n", 1700000050.0}, {"c", "x"}}), 3),
              ElementsAre(Hit{"a", 1}, Hit{"b", 1}, Hit{"c", 2}));
  EXPECT_THAT(rig.Search(RowPoint("", {{"n", 0.0}, {"c", "new"}}), 2), ElementsAre(Hit{"c", 1}, Hit{"a", 2}));
}

using SparseTest = DiscreteSuite;

TEST_P(SparseTest, MatchesBruteForceOnTokens) { CheckKind("tokens {}", 5000); }

TEST_P(SparseTest, MatchesBruteForceOnSparseVectors) {
  CheckKind("sparse {}", 5000, Shape::kGrid);
  for (const Shape values : {Shape::kGaussian, Shape::kLargeOffset, Shape::kHeavyTails, Shape::kTiny, Shape::kHuge}) {
    SCOPED_TRACE(static_cast<int>(values));
    CheckKind("sparse {}", 400, values);
  }
}

TEST_P(SparseTest, TellsApartTokensThatDifferInOneByteOrInLength) {
  std::vector<v1::Point> points;
  for (size_t size = 1; size <= 10; ++size) {
    for (size_t changed = 0; changed <= size; ++changed) {
      std::string token(size, 'a');
      if (changed < size) token[changed] = 'b';
      v1::Point& point = points.emplace_back(Text{"id: 'x" + token + "' tokens { values: 'shared' }"});
      point.mutable_tokens()->add_values(token);
    }
  }
  const v1::CollectionSpec spec = Spec(Text{"tokens {}"}, v1::SCALING_NONE);
  Rig rig(spec);
  rig.Upsert(points);
  const Oracle oracle(spec, points);
  for (const v1::Point& query : points) ASSERT_TRUE(oracle.Confirms(query, 3, rig.Search(query, 3)));
}

TEST_P(SparseTest, MeasuresFewRowsWhenFewOverlap) {
  Rig rig(Spec(Text{"tokens {}"}, v1::SCALING_NONE));
  rig.Upsert(Some(5000, [](const std::string& id) -> v1::Point {
    return Text{"id: '" + id + "' tokens { values: ['all', 'only " + id + "'] }"};
  }));
  rig.Settle();
  const std::vector<Hit> hits = rig.Search(Text{"tokens { values: ['only 77', 'unknown'] }"}, 3);
  ASSERT_EQ(hits.size(), 3);
  EXPECT_THAT((std::vector{hits[0].id, hits[1].id, hits[2].id}), ElementsAre("77", "0", "1"));
  EXPECT_LE(rig.distances_computed(), 5);
}

TEST_P(SparseTest, MatchesBruteForceForAQueryFarLongerThanTheRows) {
  const v1::CollectionSpec spec = Spec(Text{"sparse {}"}, v1::SCALING_NONE);
  const std::vector<v1::Point> points =
      Some(300, [&](const std::string& id) { return RandomDiscrete(id, spec, Shape::kGaussian, random_); });
  Rig rig(spec);
  rig.Upsert(points);
  v1::Point query;
  for (uint32_t key = 2; key < 900; ++key) {
    query.mutable_sparse()->add_indices(key < 100 ? key * 28'000'000 : key * 3'000'001);
    query.mutable_sparse()->add_values(static_cast<float>(key % 7) - 2.5F);
  }
  Check(rig, Oracle(spec, points), {query});
}

const std::vector<std::string> kMetricIndexes = {"flat", "ball_tree", "vp_tree"};

INSTANTIATE_TEST_SUITE_P(All, CountTest, Under({"hamming {}", "jaccard {}"}, kMetricIndexes), CaseName);
INSTANTIATE_TEST_SUITE_P(All, HammingTest, Under({"hamming {}"}, kMetricIndexes), CaseName);
// Posting lists use no SIMD kernel.
INSTANTIATE_TEST_SUITE_P(All, SparseTest,
                         ::testing::Combine(::testing::Values("flat"),
                                            ::testing::Values("cosine {}", "dot {}", "euclidean {}", "jaccard {}"),
                                            ::testing::Values(SimdTargets().front())),
                         CaseName);

}  // namespace
}  // namespace knn::testing
