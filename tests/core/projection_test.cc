// Learning projections, and searching and storing under them.
#include "core/collection/fit_check.h"
#include "core/search/graph/keyed_graph.h"
#include "tests/core/backup_rig.h"
#include "tests/core/toolbox_rig.h"

namespace knn::testing {
namespace {

using ::testing::DoubleNear;
using ::testing::ElementsAre;

std::string Step(const std::string& method, int components = 0) {
  return fmt::format("steps {{ method: PROJECTION_METHOD_{} components: {} }} ", method, components);
}

// The first dimension tells the classes apart, and the others are louder noise.
std::vector<v1::Point> Drowned() {
  std::vector<v1::Point> points = Blobs({60, 60}, 4, 5);
  for (v1::Point& point : points) {
    for (int i = 1; i < 4; ++i) point.mutable_vector()->set_values(i, 30 * point.vector().values(i));
  }
  return points;
}

TEST(ProjectionTest, PcaFindsTheLongAxis) {
  // 5 either way along (3, 4) / 5, and 1 either way across it.
  Workshop shop({VectorPoint("a", {13, 24}), VectorPoint("b", {7, 16}), VectorPoint("c", {10.8, 19.4}),
                 VectorPoint("d", {9.2, 20.6})});
  const v1::ProjectionReport report = shop.Project(Step("PCA")).value();
  EXPECT_THAT(report.projection().coefficients(), ElementsAre(DoubleNear(0.6, 1e-6), DoubleNear(0.8, 1e-6)));
  EXPECT_THAT(report.variance_shares(), ElementsAre(DoubleNear(25.0 / 26, 1e-6)));
  // The query is far across the axis, which no longer counts.
  EXPECT_NEAR(shop.Search(VectorPoint("", {13 + 40, 24 - 30}), 1)[0].distance, 0, 1e-4);
}

TEST(ProjectionTest, SelectionsScoreAsByHand) {
  Workshop shop({VectorPoint("a", {1, 4, 0}, "A"), VectorPoint("b", {2, 4, 0}, "A"), VectorPoint("c", {1, 0, 0}, "B"),
                 VectorPoint("d", {2, 0, 0}, "B")});
  const v1::ProjectionReport counts = shop.Project(Step("CHI_SQUARED", 1)).value();
  EXPECT_THAT(counts.input_scores(), ElementsAre(0, 8, 0));
  EXPECT_THAT(counts.projection().inputs(), ElementsAre(1));
  // One bit, and the correction for a sample of 4.
  EXPECT_THAT(shop.Project(Step("MUTUAL_INFORMATION", 1))->input_scores(),
              ElementsAre(0, DoubleNear(std::log(2) + 1.0 / 8, 1e-12), DoubleNear(0, 1e-12)));
  EXPECT_EQ(shop.Search(VectorPoint("", {100, 1, 100}), 1), (std::vector<Hit>{{"c", 1}}));
}

TEST(ProjectionTest, StepsThatLearnFromLabelsFindADrownedSignal) {
  // Scaling leaves the one dimension that matters no louder than each of 39 that do not.
  Workshop shop(Blobs({100, 100}, 40, 8), "scaling: SCALING_Z_SCORE");
  EXPECT_LT(shop.Evaluate("")->scores().accuracy(), 0.9);
  for (const std::string& steps : {Step("MUTUAL_INFORMATION", 1), Step("LDA"), Step("NCA"), Step("NCA", 2),
                                   Step("MUTUAL_INFORMATION", 3) + Step("PCA", 3) + Step("LDA")}) {
    Must(shop.Project(steps).status());
    EXPECT_GT(shop.Evaluate("")->scores().accuracy(), 0.92) << steps;
  }
}

TEST(ProjectionTest, EveryIndexAndMetricSearchesTheComponents) {
  const std::vector<v1::Point> points = Blobs({100, 100}, 6, 2);
  for (const std::string metric : {"euclidean", "manhattan", "cosine", "dot"}) {
    Workshop shop(points, "scaling: SCALING_Z_SCORE metric { " + metric + " {} }");
    const v1::Projection projection = shop.Project(Step("MUTUAL_INFORMATION", 5) + Step("PCA", 3))->projection();
    const v1::Fit fit = shop.collection().snapshot()->space().fit();
    const auto by_hand = [&](const v1::Point& point) {
      std::array<double, 3> sums{};
      for (int i = 0; i < 5; ++i) {
        const v1::FeatureFit& feature = fit.features(projection.inputs(i));
        const double scaled = (point.vector().values(projection.inputs(i)) - feature.center()) / feature.width();
        for (int j = 0; j < 3; ++j) sums[j] += (scaled - projection.means(i)) * projection.coefficients(3 * i + j);
      }
      return RowPoint(point.id(), {{"a", sums[0]}, {"b", sums[1]}, {"c", sums[2]}});
    };
    std::vector<v1::Point> mapped(points.size());
    std::ranges::transform(points, mapped.begin(), by_hand);
    const Oracle oracle(
        Text{fmt::format("table {{ columns [{{ name: 'a' {0} }}, {{ name: 'b' {0} }}, {{ name: 'c' {0} }}] }} "
                         "scaling: SCALING_NONE metric {{ {1} {{}} }}",
                         "type: COLUMN_TYPE_NUMERIC weight: 1", metric)},
        mapped);
    const v1::Point query = VectorPoint("", {1, 0.5, -1, 0, 2, 0.25});
    for (const std::string& index : metric == "dot" ? std::vector<std::string>{"flat"} : kIndexes) {
      Must(shop.TryAlter("index { " + index + " {} }"));
      EXPECT_TRUE(oracle.Confirms(by_hand(query), 7, shop.Search(query, 7))) << metric << " " << index;
    }
    for (const std::string index : {"lsh", "graph"}) {
      if (metric == "dot") continue;
      Must(shop.TryAlter("index { " + index + " {} }"));
      EXPECT_GT(oracle.Recall(by_hand(query), 7, shop.Search(query, 7)), 0.7) << metric << " " << index;
    }
  }
}

TEST(ProjectionTest, AGraphIsLinkedAnewUnderIt) {
  const std::vector<v1::Point> points = Blobs({600, 600}, 12, 1);
  const auto links = [](Workshop& shop) { return shop.collection().snapshot()->LargestGraph(); };
  Workshop relinked(points, "index { graph {} }");
  Must(relinked.Project(Step("PCA", 3)).status());
  Workshop fresh(points);
  Must(fresh.Project(Step("PCA", 3)).status());
  Must(fresh.TryAlter("index { graph {} }"));
  ASSERT_NE(links(fresh), nullptr);
  EXPECT_EQ(relinked.collection().Describe(true).graph().added_count(), points.size());
  EXPECT_EQ(links(relinked)->keys, links(fresh)->keys);
}

TEST(ProjectionTest, OutlastsWritesRestartsAndBackupsUntilItIsRemoved) {
  for (const char* settings : {"", "scaling: SCALING_ROBUST"}) {
    const std::vector<v1::Point> points = Drowned();
    Workshop shop(points, settings);
    const std::vector<Hit> plain = shop.Search(points[0], 5);
    Must(shop.Project(Step("NCA", 2)).status());
    const std::vector<Hit> projected = shop.Search(points[0], 5);
    EXPECT_NE(projected, plain);
    shop.Upsert({VectorPoint("far", {1e6, 1e6, 0, 0})});
    shop.Settle();
    Must(shop.TryAlter("default_k: 3 index { ball_tree {} }"));
    shop.Restart();
    EXPECT_EQ(shop.Search(points[0], 5), projected);
    ReplaceWithBackup(shop, BackupOf(shop.collection()));
    EXPECT_EQ(shop.Search(points[0], 5), projected);

    EXPECT_THAT(shop.TryAlter("scaling: SCALING_MIN_MAX"), IsUnsuited("remove the projection first"));
    EXPECT_THAT(shop.TryAlter("freeze_fit: false"), IsUnsuited("remove the projection first"));
    EXPECT_THAT(shop.TryAlter("metric { mahalanobis {} }"), IsUnsuited("cannot be projected"));
    shop.Delete({"far"});
    Must(shop.collection().ReplaceFit(shop.collection().snapshot()->schema(), v1::Fit()));
    shop.Restart();
    EXPECT_EQ(shop.Search(points[0], 5), plain);
    EXPECT_FALSE(shop.collection().snapshot()->space().fit().frozen());
  }
}

TEST(ProjectionTest, IsNotInstalledOverAnotherScaling) {
  Workshop shop(Drowned());
  const std::shared_ptr<const Snapshot> before = shop.collection().snapshot();
  const Projected projected = FitProjection(*before, Text{Step("LDA")}, Job()).value();
  Must(shop.TryAlter("scaling: SCALING_Z_SCORE"));
  EXPECT_THAT(shop.collection().ReplaceFit(before->schema(), projected.fit),
              HasError(absl::StatusCode::kAborted, "meanwhile"));
}

TEST(ProjectionTest, OneFromOutsideIsChecked) {
  Workshop shop(Drowned());
  Must(shop.Project(Step("PCA", 2)).status());
  const Space& space = shop.collection().snapshot()->space();
  const auto check = [&](const std::function<void(v1::Projection&)>& spoil) {
    v1::Fit fit = space.fit();
    spoil(*fit.mutable_projection());
    return CheckFit(space.shared_schema(), fit, fit.version());
  };
  EXPECT_TRUE(check([](v1::Projection&) {}).ok());
  EXPECT_THAT(check([](v1::Projection& p) { p.set_inputs(3, 4); }), IsInvalid("inputs"));
  EXPECT_THAT(check([](v1::Projection& p) { p.set_inputs(0, 9); }), IsInvalid("inputs"));
  EXPECT_THAT(check([](v1::Projection& p) { p.clear_inputs(); }), IsInvalid("inputs"));
  EXPECT_THAT(check([](v1::Projection& p) { p.clear_steps(); }), IsInvalid("no steps"));
  EXPECT_THAT(check([](v1::Projection& p) { p.clear_means(); }), IsInvalid("0 means"));
  EXPECT_THAT(check([](v1::Projection& p) { p.add_coefficients(1); }), IsInvalid("9 coefficients"));
  EXPECT_THAT(check([](v1::Projection& p) { p.set_coefficients(0, NAN); }), IsInvalid("coefficient"));
  EXPECT_THAT(check([](v1::Projection& p) { p.set_means(0, 1e200); }), IsInvalid("mean"));
  v1::Fit thawed = space.fit();
  thawed.set_frozen(false);
  EXPECT_THAT(CheckFit(space.shared_schema(), thawed, thawed.version()), IsInvalid("not frozen"));
}

TEST(ProjectionTest, SaysWhyItCannotLearn) {
  Workshop shop({VectorPoint("a", {1, 2}, "A"), VectorPoint("b", {2, -3}, "B"), VectorPoint("c", {4, 1}, "B")});
  EXPECT_THAT(shop.Project(Step("CHI_SQUARED")).status(), IsUnsuited("\"x1\" is -3 in point \"b\""));
  EXPECT_THAT(shop.Project(Step("PCA", 3)).status(), IsInvalid("only 2 inputs"));
  EXPECT_THAT(shop.Project(Step("LDA", 2)).status(), IsInvalid("2 classes have at most 1"));
  EXPECT_THAT(shop.Project(Step("PCA") + Step("CHI_SQUARED")).status(), IsInvalid("only the first step"));
  EXPECT_THAT(Workshop(Line({1, 2}, "  ")).Project(Step("NCA")).status(), IsUnsuited("no point has a label"));
  EXPECT_THAT(Workshop(Line({1, 2}, "AA")).Project(Step("LDA")).status(), IsUnsuited("the only class is \"A\""));
  EXPECT_THAT(Workshop(Line({1, 1}, "AB")).Project(Step("PCA")).status(), IsUnsuited("do not vary"));
  EXPECT_THAT(Workshop(Blobs({2, 2}, 2049, 1)).Project(Step("PCA")).status(), IsUnsuited("select some first"));
}

}  // namespace
}  // namespace knn::testing
