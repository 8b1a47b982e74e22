// Answers that other systems get wrong, through the real server and on each index.
#include <cmath>

#include "tests/server/fixture.h"
#include "tests/support/random_points.h"

namespace knn::testing {
namespace {

using ::testing::DoubleEq;
using ::testing::DoubleNear;
using ::testing::ElementsAre;
using ::testing::FieldsAre;
using ::testing::IsEmpty;
using ::testing::Pair;

class AnswersTest : public ServerFixture, public ::testing::TestWithParam<std::string> {
 protected:
  void Fill(const std::string& spec, const std::vector<v1::Point>& points) {
    Create(Text{spec + " index { " + GetParam() + " {} }"});
    if (!points.empty()) Upsert(points);
    Settle();
  }

  v1::ClassifyResponse Classify(const std::vector<float>& query, const std::string& fields) {
    return client_.Classify(Ask<v1::ClassifyRequest>(VectorPoint("", query), fields)).value();
  }
  v1::RegressResponse Regress(float query, const std::string& fields) {
    return client_.Regress(Ask<v1::RegressRequest>(VectorPoint("", {query}), fields)).value();
  }

  static v1::Point At(float x, const std::string& fields) {
    return Text{"vector { values: " + std::to_string(x) + " } " + fields};
  }

  static std::vector<std::pair<std::string, double>> Shares(const v1::ClassifyResponse& response) {
    std::vector<std::pair<std::string, double>> shares;
    for (const v1::LabelProbability& share : response.probabilities())
      shares.emplace_back(share.label(), share.probability());
    return shares;
  }
};

constexpr const char* kLine = "vector { dimensions: 1 }";

TEST_P(AnswersTest, ATiedVoteIsFlaggedAndGoesToTheNearest) {
  Fill(kLine, {At(1, "label: 'z'"), At(2, "label: 'a'")});
  const v1::ClassifyResponse response = Classify({0}, "k: 2");
  EXPECT_EQ(response.label(), "z");
  EXPECT_TRUE(response.tied());
  EXPECT_EQ(Classify({0}, "k: 2 tie_break: TIE_BREAK_SMALLEST_LABEL").label(), "a");
  EXPECT_FALSE(Classify({0}, "k: 2 weighting { inverse {} }").tied());
}

TEST_P(AnswersTest, ExactMatchesShareAnInverseAverage) {
  Fill(kLine, {At(4, "targets: 10"), At(4, "targets: 20"), At(5, "targets: 99")});
  const v1::RegressResponse response = Regress(4, "k: 3 weighting { inverse {} }");
  EXPECT_THAT(response.values(), ElementsAre(15));
  EXPECT_THAT(response.deviations(), ElementsAre(5));
  EXPECT_THAT(Regress(4, "k: 3").values(), ElementsAre(43));
  EXPECT_THAT(Regress(4, "k: 3 average: AVERAGE_MEDIAN").values(), ElementsAre(20));
}

TEST_P(AnswersTest, FarNeighborsStillVoteUnderANarrowGaussian) {
  Fill(kLine, {At(60, "label: 'A'"), At(50, "label: 'B'")});
  EXPECT_EQ(Classify({0}, "weighting { gaussian { sigma: 1 } }").label(), "B");
  EXPECT_TRUE(Classify({0}, "weighting { gaussian { sigma: 1 } } radius: 1").abstained());
}

TEST_P(AnswersTest, LabelsComeBackAsWritten) {
  const std::vector<std::string> labels = {"01", "1", "NA", "猫"};
  Fill(kLine, {});
  for (size_t i = 0; i < labels.size(); ++i) Upsert({VectorPoint("", {static_cast<float>(i)}, labels[i])});
  EXPECT_THAT(Shares(Classify({0}, "")),
              ElementsAre(Pair("01", 0.25), Pair("1", 0.25), Pair("NA", 0.25), Pair("猫", 0.25)));
}

TEST_P(AnswersTest, ALargeOffsetCostsNoDigitsAloneOrInABatch) {
  Fill(kLine, {At(10002, "id: 'a'"), At(10001, "id: 'b'"), At(10000.5, "id: 'c'")});
  EXPECT_THAT(Search(At(10000, ""), 3), ElementsAre(Hit{"c", 0.5}, Hit{"b", 1}, Hit{"a", 2}));
  v1::SearchRequest request = Text{"collection: 'c' k: 3 query { vectors { dimensions: 1 } }"};
  request.mutable_query()->mutable_vectors()->mutable_values()->Resize(2000, 10000);
  const v1::NeighborBatch batch = client_.Search(request).value().batch();
  ASSERT_EQ(batch.distances_size(), 6000);
  for (int hit = 0; hit < 6000; ++hit) {
    ASSERT_EQ(batch.distances(hit), 0.5 * (1 << hit % 3));
    ASSERT_EQ(batch.ids()[hit], "cba"[hit % 3]);
  }
}

TEST_P(AnswersTest, TableNumbersKeepFloat64) {
  Fill("table { columns { name: 't' } } scaling: SCALING_NONE",
       {RowPoint("a", {{"t", 1700000001.0}}), RowPoint("b", {{"t", 1700000050.0}})});
  EXPECT_THAT(Search(RowPoint("", {{"t", 1700000049.0}}), 2), ElementsAre(Hit{"b", 1}, Hit{"a", 48}));
}

TEST_P(AnswersTest, CosineHandlesTinyAndZeroVectors) {
  Fill("vector { dimensions: 2 } metric { cosine {} }",
       {VectorPoint("tiny", {1e-30, 0}), VectorPoint("diagonal", {1, 1}), VectorPoint("zero", {0, 0})});
  EXPECT_THAT(
      Search(VectorPoint("", {3, 0}), 3),
      ElementsAre(Hit{"tiny", 0}, FieldsAre("diagonal", DoubleNear(1 - std::sqrt(0.5), 1e-15)), Hit{"zero", 1}));
  EXPECT_THAT(Search(VectorPoint("", {0, 0}), 3), ElementsAre(Hit{"diagonal", 1}, Hit{"tiny", 1}, Hit{"zero", 1}));
  EXPECT_THAT(Search(VectorPoint("", {0, 0}), 1), ElementsAre(Hit{"diagonal", 1}));
}

TEST_P(AnswersTest, CosineOfAVectorWithItselfIsExactlyZero) {
  Fill("vector { dimensions: 3 } metric { cosine {} }",
       {VectorPoint("", {1, 1, 1}, "A"), VectorPoint("", {1, 0, 0}, "B")});
  EXPECT_THAT(Shares(Classify({1, 1, 1}, "k: 2 weighting { inverse {} }")), ElementsAre(Pair("A", 1)));
}

TEST_P(AnswersTest, AHighPowerDoesNotOverflow) {
  Fill("vector { dimensions: 2 } metric { minkowski { p: 200 } }",
       {VectorPoint("a", {500, 0}), VectorPoint("b", {300, 300})});
  EXPECT_THAT(Search(VectorPoint("", {0, 0}), 2),
              ElementsAre(FieldsAre("b", DoubleEq(300 * std::pow(2, 0.005))), Hit{"a", 500}));
}

TEST_P(AnswersTest, AGivenCovarianceIsInverted) {
  Fill("vector { dimensions: 2 } metric { mahalanobis { covariance: [100, 0, 0, 1] } }",
       {VectorPoint("a", {5, 0}), VectorPoint("b", {0, 1})});
  EXPECT_THAT(Search(VectorPoint("", {0, 0}), 2), ElementsAre(FieldsAre("a", DoubleEq(0.5)), Hit{"b", 1}));
}

TEST_P(AnswersTest, AQueryInsideAWideBallFindsItsNearPoint) {
  std::vector<v1::Point> points = {At(1.1, "id: 'near'")};
  for (int i = 0; i < 100; ++i) points.push_back(At(i % 2 == 0 ? -10 : 10, ""));
  for (int i = 0; i < 100; ++i) points.push_back(At(3, ""));
  Fill(kLine, points);
  EXPECT_THAT(Search(At(1, ""), 1), ElementsAre(Hit{"near", 1.1F - 1.0}));
}

TEST_P(AnswersTest, HaversineGoesByNameAndRefusesSwappedColumns) {
  const auto place = [](const std::string& id, double lat, double lng) {
    return RowPoint(id, {{"Lat", lat}, {"LNG", lng}});
  };
  Fill("table { columns { name: 'LNG' } columns { name: 'Lat' } } metric { haversine {} }",
       {place("same", 0, -180), place("across", 0, -179), place("pole", 90, 33)});
  constexpr double kDegree = 111.1950802;
  EXPECT_THAT(Search(place("", 0, 180), 3), ElementsAre(Hit{"same", 0}, FieldsAre("across", DoubleNear(kDegree, 1e-6)),
                                                        FieldsAre("pole", DoubleNear(90 * kDegree, 1e-4))));
  const v1::Point swapped = place("", 139.7, 35.7);
  EXPECT_THAT(TryUpsert({place("", 1, 1), swapped}).status(),
              IsInvalid("row 1, column \"Lat\": the latitude is 139.7; expected -90 to 90"));
  EXPECT_THAT(client_.Search(Ask<v1::SearchRequest>(swapped, "")).status(), IsInvalid("swapped"));
}

TEST_P(AnswersTest, AFilterThatPassesOnlyTheFarthestFindsThem) {
  std::vector<v1::Point> points(1000);
  for (size_t i = 0; i < points.size(); ++i)
    points[i] = At(i, i < 995 ? "label: 'near' targets: 0" : "label: 'far' targets: 1");
  Fill(kLine, points);
  const std::string far = "filter { label: true equals { text: 'far' } } include_neighbors: true";
  const v1::ClassifyResponse vote = Classify({0}, far);
  ASSERT_EQ(vote.neighbors_size(), 5);
  EXPECT_EQ(vote.neighbors(0).distance(), 995);
  EXPECT_THAT(Regress(0, far).values(), ElementsAre(1));
}

TEST_P(AnswersTest, AReportedDistanceIsWithinItself) {
  Fill("vector { dimensions: 3 }", {VectorPoint("a", {1, 1, 1})});
  const auto found_within = [&](double radius) {
    auto request = Ask<v1::SearchRequest>(VectorPoint("", {0, 0, 0}), "");
    request.set_radius(radius);
    return client_.Search(request).value().neighbors_size();
  };
  const double distance = Search(VectorPoint("", {0, 0, 0}), 1)[0].distance;
  EXPECT_EQ(found_within(distance), 1);
  EXPECT_EQ(found_within(std::nextafter(distance, 0)), 0);
}

TEST_P(AnswersTest, ARadiusWithoutKGivesAllInRangeAndSaysWhereItWasCut) {
  std::vector<v1::Point> points(10'000, At(0, ""));
  points.push_back(At(1, ""));
  Fill(kLine, points);
  v1::SearchRequest request = Text{"collection: 'c' radius: 1 query { vectors { dimensions: 1 values: [-1, 2] } }"};
  request.mutable_query()->mutable_vectors()->mutable_values()->Resize(150, 9);
  request.mutable_query()->mutable_vectors()->set_values(140, 0.25);
  const v1::SearchResponse response = client_.Search(request).value();
  EXPECT_THAT(response.basis().truncated_queries(), ElementsAre(140));
  const auto& counts = response.batch().counts();
  EXPECT_THAT((std::vector{counts[0], counts[1], counts[2], counts[140]}), ElementsAre(10'000, 1, 0, 10'000));
  EXPECT_EQ(response.batch().distances(20'000), 0.25);
}

TEST_P(AnswersTest, KMayExceedThePoints) {
  Fill(kLine, {});
  EXPECT_THAT(Search(At(0, ""), 5), IsEmpty());
  EXPECT_TRUE(Classify({0}, "").abstained());
  EXPECT_TRUE(Regress(0, "").abstained());
  Upsert({At(1, ""), At(2, ""), At(3, "")});
  EXPECT_EQ(Search(At(0, ""), 5).size(), 3);
  EXPECT_THAT(client_.Search(Ask<v1::SearchRequest>(At(0, ""), "k: 2147483647")).status(), IsInvalid("2147483647"));
}

TEST_P(AnswersTest, OnlyPointsWithALabelOrTargetsCountTowardK) {
  Fill(std::string(kLine) + " target_names: ['u', 'v']",
       {At(1, "id: 'bare'"), At(2, "id: 'labeled' label: 'x'"), At(3, "id: 'targeted' targets: [7, 8]")});
  const v1::ClassifyResponse vote = Classify({0}, "k: 1 include_neighbors: true");
  ASSERT_EQ(vote.neighbors_size(), 1);
  EXPECT_EQ(vote.neighbors(0).id(), "labeled");
  EXPECT_THAT(Regress(0, "k: 1").values(), ElementsAre(7, 8));
}

TEST_P(AnswersTest, ClassAndPointWeightsMultiplyIn) {
  Fill(kLine, {At(1, "label: 'a' weight: 3"), At(2, "label: 'b'"), At(9, "id: 'far' label: 'a'"), At(9, "label: 'a'")});
  EXPECT_THAT(Shares(Classify({0}, "k: 2")), ElementsAre(Pair("a", 0.75), Pair("b", 0.25)));
  EXPECT_THAT(Shares(Classify({0}, "k: 2 class_weights { key: 'b' value: 9 }")),
              ElementsAre(Pair("b", 0.75), Pair("a", 0.25)));
  EXPECT_TRUE(Classify({0}, "k: 2 balanced: true").tied());
  Must(client_.DeletePoints("c", std::vector<std::string>{"far"}).status());
  EXPECT_THAT(Shares(Classify({0}, "k: 2 balanced: true")),
              ElementsAre(Pair("a", DoubleEq(0.6)), Pair("b", DoubleEq(0.4))));
}

TEST_P(AnswersTest, OneQueryAbstainsAndTheRestOfTheBatchIsAnswered) {
  Fill(std::string(kLine) + " default_k: 1",
       {At(0, "label: 'a' targets: 1 weight: 0"), At(9, "label: 'b' targets: 2")});
  const Text request{"collection: 'c' query { vectors { dimensions: 1 values: [0, 9] } }"};
  const v1::ClassificationBatch votes = client_.Classify(request).value().batch();
  EXPECT_THAT(votes.counts(), ElementsAre(0, 1));
  EXPECT_THAT(votes.labels(), ElementsAre("b"));
  const v1::RegressionBatch averages = client_.Regress(request).value().batch();
  EXPECT_THAT(averages.abstained(), ElementsAre(true, false));
  EXPECT_THAT(averages.values(), ElementsAre(::testing::IsNan(), 2));
}

TEST_P(AnswersTest, AReplyListsWhatItImputedOrHadNotSeen) {
  Fill("table { columns { name: 'x' } columns { name: 'c' type: COLUMN_TYPE_NOMINAL } }",
       {RowPoint("a", {{"x", 1.0}, {"c", "red"}}), RowPoint("b", {{"x", 4.0}, {"c", "red"}})});
  const Text request{R"(collection: 'c' query { rows {
      columns { name: 'c' texts: ['red', 'blue', '', 'blue'] missing: 2 }
      columns { name: 'x' numbers: [1, 0, 1, 1] missing: 1 } } })"};
  const v1::Basis expected = Text{R"(exact: true fit_version: 1 imputed { column: 'x' value: 2.5 queries: 1 }
      unseen { column: 'c' category: 'blue' queries: [1, 3] } unseen { column: 'c' queries: 2 })"};
  EXPECT_EQ(client_.Search(request).value().basis().DebugString(), expected.DebugString());
}

TEST_P(AnswersTest, ATableLearnsRowByRow) {
  v1::CollectionSpec spec = MixedTableSpec();
  spec.set_scaling(v1::SCALING_Z_SCORE);
  Fill(spec.DebugString(), {});
  Random random(5);
  std::vector<v1::Point> points;
  for (int i = 0; i < 40; ++i) {
    Upsert({points.emplace_back(RandomRow(std::to_string(i * 7), random))});
    const v1::Point query = RandomRow("", random);
    ASSERT_TRUE(Oracle(spec, points).Confirms(query, 3, Search(query, 3)));
  }
}

INSTANTIATE_TEST_SUITE_P(All, AnswersTest, ::testing::ValuesIn(kIndexes), [](const auto& info) { return info.param; });

}  // namespace
}  // namespace knn::testing
