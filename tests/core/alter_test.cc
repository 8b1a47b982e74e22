// Changing a collection's settings, and the choice that `auto` makes.
#include <atomic>
#include <thread>

#include "tests/core/rig.h"
#include "tests/support/random_points.h"

namespace knn::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

auto IsUnsuited(const std::string& words) { return HasError(absl::StatusCode::kFailedPrecondition, words); }
v1::Point At(const std::string& id, double x) { return RowPoint(id, {{"x", x}}); }
v1::CollectionSpec SpecOf(Rig& rig) { return rig.collection().Describe(true).spec(); }

TEST(AlterTest, AnswersAsANewCollectionWouldAfterEachChangeAndARestart) {
  Random random(1);
  std::vector<v1::Point> points;
  points.reserve(300);
  for (int i = 0; i < 300; ++i) points.push_back(RandomRow(std::to_string(i), random));
  Rig rig(MixedTableSpec());
  rig.Upsert(points);
  for (const char* change :
       {"metric { manhattan {} }", "index { vp_tree {} }", "scaling: SCALING_ROBUST", "default_k: 9",
        "column_weights { key: 'size' value: 1 } column_weights { key: 'color' value: 0 }", "metric { hamming {} }",
        "metric { dot {} } index { auto {} } scaling: SCALING_MIN_MAX", "metric { cosine {} }"}) {
    SCOPED_TRACE(change);
    Must(rig.TryAlter(change));
    const v1::CollectionSpec spec = SpecOf(rig);
    const std::vector<Hit> hits = rig.Search(points[0], 12);
    EXPECT_TRUE(Oracle(spec, points).Confirms(points[0], 12, hits));
    rig.Restart();
    EXPECT_EQ(SpecOf(rig).DebugString(), spec.DebugString());
    EXPECT_EQ(rig.Search(points[0], 12), hits);
  }
  const v1::CollectionSpec last = SpecOf(rig);
  EXPECT_TRUE(last.metric().has_cosine() && last.index().has_auto_() && last.default_k() == 9);
  EXPECT_EQ(last.scaling(), v1::SCALING_MIN_MAX);
  EXPECT_EQ(last.table().columns(1).weight(), 0);
}

TEST(AlterTest, GainsAndLosesAFit) {
  Rig rig(Text{"vector { dimensions: 1 }"});
  rig.Upsert({VectorPoint("a", {0}), VectorPoint("b", {10})});
  const auto farthest = [&] { return rig.Search(VectorPoint("", {0}), 2)[1].distance; };
  for (const auto& [change, distance] :
       std::vector<std::pair<std::string, double>>{{"scaling: SCALING_Z_SCORE", 2},
                                                   {"vector_weights: 3", 6},
                                                   {"scaling: SCALING_NONE", 30},
                                                   {"metric { mahalanobis {} }", std::sqrt(2)},
                                                   {"vector_weights: 5", std::sqrt(2)},
                                                   {"metric { manhattan {} }", 50}}) {
    Must(rig.TryAlter(change));
    EXPECT_DOUBLE_EQ(farthest(), distance) << change;
    rig.Restart();
    EXPECT_DOUBLE_EQ(farthest(), distance) << change;
  }
}

TEST(AlterTest, RebuildsNothingForADefault) {
  Rig rig(Text{"vector { dimensions: 1 }"});
  rig.Upsert({VectorPoint("a", {0})});
  const std::shared_ptr<const Snapshot> before = rig.collection().snapshot();
  Must(rig.TryAlter("default_k: 2 default_weighting { inverse {} }"));
  EXPECT_EQ(&rig.collection().snapshot()->views()[0].segment(), &before->views()[0].segment());
  EXPECT_TRUE(SpecOf(rig).default_weighting().has_inverse());
}

TEST(AlterTest, RefusesWhatDoesNotSuitAndChangesNothing) {
  Rig rig(Text{"table { columns { name: 'x' } } index { kd_tree {} }"});
  EXPECT_THAT(rig.TryAlter("freeze_fit: true"), IsUnsuited("no points"));
  rig.Upsert({At("a", 1), At("b", 2)});
  const std::string before = SpecOf(rig).DebugString();
  EXPECT_THAT(rig.TryAlter(""), IsInvalid("no setting"));
  EXPECT_THAT(rig.TryAlter("metric { dot {} }"), IsInvalid("the indexes that can are auto, flat"));
  EXPECT_THAT(rig.TryAlter("column_weights { key: 'y' value: 1 }"), IsInvalid("unknown column \"y\""));
  EXPECT_THAT(rig.TryAlter("vector_weights: 1"), IsInvalid("not table rows"));
  EXPECT_THAT(rig.TryAlter("metric { jaccard {} } index { flat {} }"), IsUnsuited("point \"b\", column \"x\""));
  EXPECT_EQ(SpecOf(rig).DebugString(), before);
  rig.Delete({"b"});
  Must(rig.TryAlter("metric { jaccard {} } index { flat {} }"));
  EXPECT_THAT(Rig(Text{"tokens {}"}).TryAlter("freeze_fit: true"), IsUnsuited("need none"));
}

TEST(AlterTest, AFrozenFitSeesTheWritesBeforeItAndNoneAfter) {
  Rig rig(Text{"table { columns { name: 'x' } } scaling: SCALING_MIN_MAX"});
  rig.Upsert({At("a", 0), At("b", 10)});
  Must(rig.TryAlter("freeze_fit: true"));
  rig.Upsert({At("c", 40)});
  rig.Settle();
  rig.Restart();
  Must(rig.TryAlter("metric { manhattan {} }"));
  EXPECT_THAT(rig.Search(At("", 0), 3), ElementsAre(Hit{"a", 0}, Hit{"b", 1}, Hit{"c", 4}));
  EXPECT_TRUE(rig.collection().Describe(true).settled());
  Must(rig.TryAlter("freeze_fit: false"));
  EXPECT_THAT(rig.Search(At("", 0), 3), ElementsAre(Hit{"a", 0}, Hit{"b", 0.25}, Hit{"c", 1}));
}

TEST(AlterTest, AFrozenFitIsNotKeptWhereItMeansNothing) {
  Rig rig(Text{"table { columns { name: 'x' } } scaling: SCALING_NONE"});
  rig.Upsert({At("a", 5)});
  Must(rig.TryAlter("freeze_fit: true"));
  rig.Upsert({At("a", 1), RowPoint("b", {})});
  Must(rig.TryAlter("metric { jaccard {} }"));
  EXPECT_THAT(rig.Search(At("", 1), 2), ElementsAre(Hit{"a", 0}, Hit{"b", 0}));
  rig.Delete({"a", "b"});
  Must(rig.TryAlter("metric { euclidean {} }"));
  rig.Upsert({At("a", 0), At("b", 10)});
  EXPECT_THAT(rig.Search(At("", 0), 2), ElementsAre(Hit{"a", 0}, Hit{"b", 2})) << "z-scored, by a fit of these";
}

TEST(AlterTest, HammingTellsApartCategoriesThatAFrozenFitHasNotSeen) {
  Rig rig(Text{"table { columns { name: 'c' type: COLUMN_TYPE_NOMINAL } } metric { hamming {} }"});
  rig.Upsert({RowPoint("a", {{"c", "red"}})});
  Must(rig.TryAlter("freeze_fit: true"));
  rig.Upsert({RowPoint("b", {{"c", "green"}}), RowPoint("c", {{"c", "pink"}}), RowPoint("d", {})});
  EXPECT_THAT(rig.Search(RowPoint("", {{"c", "pink"}}), 4),
              ElementsAre(Hit{"c", 0}, Hit{"a", 1}, Hit{"b", 1}, Hit{"d", 1}));
  EXPECT_THAT(rig.Search(RowPoint("", {}), 2), ElementsAre(Hit{"d", 0}, Hit{"a", 1}));
}

TEST(UpdateTest, RefusesToRewriteTooManyValuesAtOnce) {
  Rig rig(Text{"vector { dimensions: 65536 } index { flat {} }"});
  v1::UpdatePointsRequest request;
  for (int i = 0; i < 257; ++i) {
    rig.Upsert({VectorPoint(std::to_string(i), std::vector<float>(65536, i))});
    *request.add_updates() = Text{"label: 'l' id: '" + std::to_string(i) + "'"};
  }
  v1::UpdatePointsResponse response;
  EXPECT_THAT(rig.collection().Update(request, response), IsInvalid("values in the points named is 16842752"));
}

TEST(AlterTest, FollowsTheDiskAfterAChangeWhoseOutcomeIsUnknown) {
  for (const auto fault : {MemoryStore::Fault::kFailAndDiscard, MemoryStore::Fault::kFailButKeep}) {
    Rig rig(Text{"table { columns { name: 'x' } } scaling: SCALING_NONE"});
    rig.Upsert({At("a", 0), At("b", 10)});
    rig.store().set_fault(fault);
    EXPECT_THAT(rig.TryAlter("scaling: SCALING_MIN_MAX"), HasError(absl::StatusCode::kUnavailable, "may or may not"));
    rig.store().set_fault(MemoryStore::Fault::kNone);
    EXPECT_EQ(rig.Search(At("", 0), 2)[1].distance, 10);
    rig.Upsert({At("a", 0)});
    const double distance = fault == MemoryStore::Fault::kFailButKeep ? 1 : 10;
    EXPECT_EQ(rig.Search(At("", 0), 2)[1].distance, distance);
    rig.Restart();
    EXPECT_EQ(rig.Search(At("", 0), 2)[1].distance, distance);
  }
}

// The writer's 2 suits euclidean and not jaccard, so one of the two must give way each time.
TEST(AlterTest, LosesNoWriteAndAdmitsNoUnsuitedOneWhileItRuns) {
  Rig rig(Text{"table { columns { name: 'x' } } scaling: SCALING_NONE"}, {.seal_rows = 16, .small_cells = 100});
  std::atomic<bool> done = false;
  std::thread writer([&] {
    for (int i = 0; i < 1500; ++i) {
      rig.Upsert({At(std::to_string(i), i % 2)});
      if (rig.TryUpsert(UpsertOf({At("two", 2)})).ok()) {
        EXPECT_FALSE(SpecOf(rig).metric().has_jaccard());
        rig.Delete({"two"});
      }
      EXPECT_EQ(rig.Search(At("", 0), 2000).size(), i + 1);
    }
    done = true;
  });
  while (!done) {
    const absl::Status status = rig.TryAlter("metric { jaccard {} }");
    EXPECT_TRUE(status.ok() || absl::IsFailedPrecondition(status)) << status;
    Must(rig.TryAlter("metric { euclidean {} }"));
    std::this_thread::yield();
  }
  writer.join();
  rig.Restart();
  EXPECT_EQ(rig.Dump().size(), 1500);
}

TEST(AutoTest, PicksATreeWhereItPrunesAndAScanWhereNoneDoes) {
  const auto describe = [](size_t dimensions, size_t count) {
    Random random(2);
    Rig rig(Text{"vector { dimensions: " + std::to_string(dimensions) + " }"});
    std::vector<v1::Point> points;
    points.reserve(count);
    for (size_t i = 0; i < count; ++i) points.push_back(RandomVector("", Shape::kGaussian, dimensions, random));
    rig.Upsert(points);
    rig.Settle();
    v1::Collection described = rig.collection().Describe(false);
    rig.Restart();
    EXPECT_EQ(rig.collection().Describe(false).index_reason(), described.index_reason());
    return described;
  };
  const v1::Collection low = describe(3, 20'000);
  EXPECT_TRUE(low.active_index().has_kd_tree());
  EXPECT_THAT(low.index_reason(), HasSubstr("ball-tree"));
  EXPECT_TRUE(describe(40, 5000).active_index().has_flat());
  EXPECT_THAT(describe(3, 10).index_reason(), HasSubstr("few points"));
}

}  // namespace
}  // namespace knn::testing
