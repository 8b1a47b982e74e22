// Updates of points and settings, aliases, and queries by id, through the real server.
#include <atomic>
#include <thread>

#include "tests/server/stub_fixture.h"

namespace knn::testing {
namespace {

using absl::StatusCode;
using ::testing::AnyOf;
using ::testing::ElementsAre;
using ::testing::IsEmpty;

class ChangesTest : public StubFixture, public ::testing::Test {
 protected:
  ChangesTest() {
    Create(Text{"vector { dimensions: 2 }"});
    Upsert({VectorPoint("a", {0, 0}, "x"), VectorPoint("b", {3, 4}, "y"), VectorPoint("twin", {0, 0}, "z")});
  }

  absl::StatusOr<v1::UpdatePointsResponse> Update(const std::string& fields) {
    return Call(&Points::UpdatePoints, Text{"collection: 'c' " + fields});
  }
  absl::Status SetAlias(const std::string& alias, const std::string& collection) {
    return Call(&Collections::SetAlias, Text{"alias: '" + alias + "' collection: '" + collection + "'"}).status();
  }
  std::string Stored(const std::string& id) {
    return client_.GetPoints("c", std::vector{id})->points(0).ShortDebugString();
  }
  std::vector<Hit> Near(const std::string& fields) {
    return HitsOf(Call(&Queries::Search, Text{"collection: 'c' " + fields}).value());
  }
};

TEST_F(ChangesTest, AnUpdateChangesWhatItNamesAndKeepsTheRest) {
  EXPECT_EQ(Update(R"(updates { id: 'b' targets: 7 weight: 2 attributes { key: 'p' value { integer: 1 } } }
                      updates { id: 'a' remove_label: true }
                      updates { id: 'b' label: 'new' weight: 3 })")
                ->updated_count(),
            2);
  Must(
      Update("updates { id: 'b' attributes { key: 'q' value { text: 't' } } remove_attributes: ['p', 'r'] }").status());
  server_.Restart();
  EXPECT_EQ(Stored("a"), "id: \"a\" vector { values: 0 values: 0 }");
  EXPECT_EQ(Stored("b"),
            "id: \"b\" vector { values: 3 values: 4 } label: \"new\" targets: 7 weight: 3 "
            "attributes { key: \"q\" value { text: \"t\" } }");
  EXPECT_EQ(client_.Classify(Ask<v1::ClassifyRequest>(VectorPoint("", {0, 0}), "k: 1"))->label(), "z");
}

TEST_F(ChangesTest, AnUpdateIsAllOrNothingAndTakesEffectOnce) {
  const std::string before = Stored("a");
  const std::string good = "updates { id: 'a' label: 'new' } ";
  EXPECT_THAT(Update(good + "updates { id: 'no' weight: 1 }").status(),
              HasError(StatusCode::kNotFound, "row 1: there is no point \"no\""));
  EXPECT_THAT(Update(good + "updates { id: 'b' weight: -1 }").status(), IsInvalid("row 1: the weight is -1"));
  EXPECT_THAT(Update(good + "updates { id: 'b' targets: [1, 2] }").status(), IsInvalid("row 1: there are 2 targets"));
  EXPECT_THAT(Update(good + "updates { id: 'b' }").status(), IsInvalid("names no change"));
  EXPECT_THAT(Update(good + "updates { id: 'b' label: 'l' remove_label: true }").status(), IsInvalid("not both"));
  EXPECT_THAT(Update("").status(), IsInvalid("no updates"));
  EXPECT_EQ(Stored("a"), before);

  Must(Update(good + "request_id: 'r'").status());
  Upsert({VectorPoint("a", {0, 0}, "x")});
  EXPECT_EQ(Update(good + "request_id: 'r'")->updated_count(), 1);
  EXPECT_EQ(Stored("a"), before);
  EXPECT_THAT(Update("updates { id: 'a' label: 'other' } request_id: 'r'").status(), IsInvalid("different write"));
}

TEST_F(ChangesTest, AQueryByIdLeavesOutThatPointAndNotItsTwin) {
  EXPECT_THAT(Near("query { id: 'twin' } k: 1"), ElementsAre(Hit{"a", 0}));
  EXPECT_THAT(Near("query { id: 'a' }"), ElementsAre(Hit{"twin", 0}, Hit{"b", 5}));
  EXPECT_THAT(Near("query { id: 'b' } radius: 4"), IsEmpty());
  EXPECT_THAT(Near("query { id: 'b' } k: 1 filter { negate { label: true equals { text: 'y' } } }"),
              ElementsAre(Hit{"a", 5}));
  const v1::ClassificationBatch votes =
      Call(&Queries::Classify, Text{"collection: 'c' k: 1 query { ids { values: ['a', 'twin', 'a'] } }"})->batch();
  EXPECT_THAT(votes.labels(), ElementsAre("z", "x"));
  EXPECT_THAT(votes.label_indexes(), ElementsAre(0, 1, 0));
  Must(Update("updates { id: 'a' targets: 1 } updates { id: 'b' targets: 9 }").status());
  EXPECT_EQ(Call(&Queries::Regress, Text{"collection: 'c' query { id: 'a' }"})->values(0), 9);
  EXPECT_THAT(Call(&Queries::Search, Text{"collection: 'c' query { ids { values: ['a', 'no'] } }"}).status(),
              HasError(StatusCode::kNotFound, "row 1: there is no point \"no\""));
}

TEST_F(ChangesTest, DotTakesANegativeRadiusAndOnlyUniformWeights) {
  const std::string query = "query { vector { values: [1, 1] } } ";
  EXPECT_THAT(Call(&Queries::Search, Text{"collection: 'c' radius: -1 " + query}).status(), IsInvalid("radius is -1"));
  Must(Call(&Collections::UpdateCollection, Text{"collection: 'c' metric { dot {} }"}).status());
  EXPECT_THAT(Near(query + "k: 2"), ElementsAre(Hit{"b", -7}, Hit{"a", 0}));
  EXPECT_THAT(Near(query + "radius: -7"), ElementsAre(Hit{"b", -7}));
  EXPECT_THAT(Near(query + "radius: -inf"), IsEmpty());
  EXPECT_THAT(Call(&Queries::Classify, Text{"collection: 'c' weighting { inverse {} } " + query}).status(),
              IsInvalid("must be uniform"));
}

TEST_F(ChangesTest, AnApproximateIndexSaysSoAndTakesAQuerysRecall) {
  std::vector<v1::Point> points(2000);
  for (size_t i = 0; i < points.size(); ++i)
    points[i] = VectorPoint("", {static_cast<float>(i % 50), static_cast<float>(i) / 7});
  Upsert(points);
  const v1::Collection altered =
      Call(&Collections::UpdateCollection, Text{"collection: 'c' index { lsh {} }"})->collection();
  EXPECT_EQ(altered.spec().index().lsh().recall(), 0.95);
  EXPECT_GE(altered.measured_recall(), 0.95);
  EXPECT_EQ(altered.lsh().family(), "Gaussian");
  EXPECT_THAT(Scrape(), ::testing::HasSubstr("knn_collection_recall{collection=\"c\"} "));
  const auto ask = [&](const std::string& fields) {
    return Call(&Queries::Search, Text{"collection: 'c' query { id: 'b' } " + fields});
  };
  EXPECT_FALSE(ask("recall: 0.5")->basis().exact());
  EXPECT_TRUE(ask("recall: 1")->basis().exact());
  EXPECT_THAT(ask("recall: 0").status(), IsInvalid("recall is 0"));
}

TEST_F(ChangesTest, QueriesGoOnWhileSettingsChangeAndAliasesMove) {
  Must(client_.CreateCollection("d", Text{"vector { dimensions: 2 }"}).status());
  Must(client_.UpsertPoints(Text{"collection: 'd' points { vector { values: [9, 0] } }"}).status());
  Must(SetAlias("live", "c"));
  std::atomic<bool> done = false;
  std::thread changer([&] {
    for (int i = 0; i < 20; ++i) {
      const std::string change =
          i % 2 == 0 ? "metric { euclidean {} } index { ball_tree {} }" : "metric { manhattan {} }";
      EXPECT_TRUE(Call(&Collections::UpdateCollection, Text{"collection: 'c' " + change}).ok());
      EXPECT_TRUE(SetAlias("live", i % 3 == 0 ? "d" : "c").ok());
    }
    done = true;
  });
  while (!done) {
    const auto reply = Call(&Queries::Search, Text{"collection: 'live' query { vector { values: [0, 0] } }"});
    EXPECT_THAT(reply.ok() ? HitsOf(*reply).back().distance : -1, AnyOf(5, 7, 9));
  }
  changer.join();
  server_.Restart();
  const v1::Collection live = client_.GetCollection("live").value();
  EXPECT_EQ(live.name(), "c");
  EXPECT_THAT(live.aliases(), ElementsAre("live"));
  EXPECT_TRUE(live.spec().metric().has_manhattan() && live.active_index().has_ball_tree());
}

TEST_F(ChangesTest, AliasesShareNamesWithCollectionsAndEndWithThem) {
  EXPECT_THAT(SetAlias("c", "c"), HasError(StatusCode::kAlreadyExists, "name of a collection"));
  EXPECT_THAT(SetAlias("x", "no"), HasError(StatusCode::kNotFound, "no collection"));
  EXPECT_THAT(SetAlias("../x", "c"), IsInvalid("the alias \"../x\" is not valid"));
  Must(SetAlias("x", "c"));
  Must(SetAlias("y", "x"));
  EXPECT_THAT(client_.CreateCollection("x", Text{"tokens {}"}).status(),
              HasError(StatusCode::kAlreadyExists, "an alias"));
  EXPECT_THAT(client_.DeleteCollection("x"), HasError(StatusCode::kFailedPrecondition, "alias of \"c\""));
  Must(Call(&Collections::DeleteAlias, Text{"alias: 'x'"}).status());
  EXPECT_THAT(Call(&Collections::DeleteAlias, Text{"alias: 'x'"}).status(),
              HasError(StatusCode::kNotFound, "no alias"));
  EXPECT_EQ(client_.GetCollection("y")->point_count(), 3);

  Must(client_.DeleteCollection("c"));
  Create(Text{"tokens {}"});
  Must(client_.CreateCollection("aliases", Text{"tokens {}"}).status());
  EXPECT_THAT(client_.GetCollection("y").status(), HasError(StatusCode::kNotFound, "no collection"));
  server_.Restart();
  EXPECT_THAT(client_.GetCollection("y").status(), HasError(StatusCode::kNotFound, "no collection"));
  EXPECT_EQ(client_.ListCollections()->size(), 2);
}

}  // namespace
}  // namespace knn::testing
