// Condense, Edit and Balance, and the collections that they seed.
#include <map>
#include <set>

#include "tests/core/toolbox_rig.h"
#include "tests/support/random_points.h"

namespace knn::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

std::vector<std::string> Changes(const Resampled& made) {
  std::vector<std::string> changes;
  for (const v1::ClassChange& one : made.report.classes())
    changes.push_back(fmt::format("{} {}>{}", one.label(), one.before(), one.after()));
  return changes;
}

std::map<std::string, v1::Point> ById(const std::vector<v1::Point>& points) {
  std::map<std::string, v1::Point> by_id;
  for (const v1::Point& point : points) by_id[point.id()] = point;
  return by_id;
}

TEST(CondenseTest, TwoDistantClustersLeaveAPointEach) {
  const Resampled made = Workshop(Blobs({1000, 1000}, 2, 100)).Resample<v1::CondenseRequest>("").value();
  EXPECT_THAT(Changes(made), ElementsAre("A 1000>1", "B 1000>1"));
  EXPECT_EQ(made.spec.default_k(), 1);
}

TEST(CondenseTest, WhatIsKeptClassifiesEveryPoint) {
  const std::vector<v1::Point> points = Blobs({300, 300, 100}, 3, 3);
  for (const std::string settings : {"", "metric { cosine {} }", "index { lsh {} }"}) {
    const Resampled made = Workshop(points, settings).Resample<v1::CondenseRequest>("seed: 2").value();
    EXPECT_LT(made.points.size(), points.size() * 0.6);
    const std::map<std::string, v1::Point> kept = ById(PointsOf(made));
    Workshop small(PointsOf(made), settings.starts_with("metric") ? settings : "");
    const std::vector<std::vector<Hit>> hits = small.Search(points, {.k = 1});
    for (size_t i = 0; i < points.size(); ++i) ASSERT_EQ(kept.at(hits[i][0].id).label(), points[i].label()) << settings;
  }
}

TEST(CondenseTest, EndsThoughCopiesDisagree) {
  EXPECT_THAT(Changes(Workshop(Line({0, 0, 0}, "ABC")).Resample<v1::CondenseRequest>("").value()),
              ElementsAre("A 1>1", "B 1>1", "C 1>1"));
}

TEST(EditTest, DropsThePointsThatAreOutvotedAndKeepsTheUnlabelled) {
  Workshop shop(Line({0, 1, 2, 3, 4, 10, 11, 12, 13, 2.1}, "AABAABBBB "));
  const Resampled made = shop.Resample<v1::EditRequest>("").value();
  EXPECT_THAT(Changes(made), ElementsAre("A 4>4", "B 5>4"));
  EXPECT_FALSE(ById(PointsOf(made)).contains("0002"));
  EXPECT_TRUE(ById(PointsOf(made)).contains("0009"));
  EXPECT_EQ(made.report.unlabeled_count(), 1);
  EXPECT_THAT(shop.Resample<v1::EditRequest>("k: 9").status(), IsUnsuited("only 8 others"));
}

TEST(EditTest, SparesAndNamesAClassThatWouldVanish) {
  const Resampled made = Workshop(Blobs({50, 1}, 2, 0)).Resample<v1::EditRequest>("k: 5").value();
  EXPECT_THAT(Changes(made), ElementsAre("A 50>50", "B 1>1"));
  EXPECT_THAT(made.report.warnings(), ElementsAre(AllOf(HasSubstr("k = 5"), HasSubstr("class \"B\" (1 point)"))));
}

TEST(BalanceTest, NamesAClassThatIsTooSmall) {
  Workshop shop(Blobs({50, 1}, 2, 0));
  EXPECT_THAT(shop.Resample<v1::BalanceRequest>("k: 5").status(), IsUnsuited("class \"B\" (1 point)"));
  const Resampled made = shop.Resample<v1::BalanceRequest>("method: BALANCE_METHOD_UNDERSAMPLE").value();
  EXPECT_THAT(Changes(made), ElementsAre("A 50>1", "B 1>1"));
  EXPECT_THAT(made.report.warnings(), ElementsAre(HasSubstr("class \"B\"")));
}

TEST(BalanceTest, PutsEachPointBetweenTwoNearOnesOfItsClass) {
  const std::vector<v1::Point> points = Blobs({60, 12, 30}, 3, 2);
  const std::map<std::string, v1::Point> real = ById(points);
  Workshop shop(points);
  const Resampled made = shop.Resample<v1::BalanceRequest>("k: 3").value();
  EXPECT_THAT(Changes(made), ElementsAre("A 60>60", "B 12>60", "C 30>60"));
  for (const v1::Point& point : PointsOf(made)) {
    ASSERT_NE(real.contains(point.id()), point.attributes().contains("knn.synthetic"));
    if (real.contains(point.id())) continue;
    const v1::Point& first = real.at(point.attributes().at("knn.first_parent").text());
    const v1::Point& second = real.at(point.attributes().at("knn.second_parent").text());
    const auto gap = [](const v1::Point& a, const v1::Point& b) {
      const auto along = [&](int i) { return a.vector().values(i) - b.vector().values(i); };
      return std::hypot(along(0), along(1), along(2));
    };
    EXPECT_EQ(first.label() + second.label(), point.label() + point.label());
    EXPECT_NEAR(gap(first, point) + gap(point, second), gap(first, second), 1e-5);
    const auto is_nearer = [&](const v1::Point& other) {
      return other.label() == point.label() && gap(first, other) < gap(first, second);
    };
    EXPECT_THAT(std::ranges::count_if(points, is_nearer), AllOf(::testing::Ge(1), ::testing::Le(3)));
  }
  const auto last = [&](const std::string& request) {
    return PointsOf(shop.Resample<v1::BalanceRequest>(request).value()).back().vector().values(0);
  };
  EXPECT_EQ(last("seed: 1"), last("seed: 1"));
  EXPECT_NE(last("seed: 1"), last("seed: 2"));
  EXPECT_THAT(shop.Resample<v1::BalanceRequest>("class_size: 4000000000").status(), IsInvalid("synthetic points"));
}

TEST(BalanceTest, GivesCategoriesAndLevelsThatExist) {
  const v1::CollectionSpec spec = Text{
      "table { columns { name: 'x' } columns { name: 'size' levels: ['s', 'm', 'l'] } "
      "columns { name: 'coat' type: COLUMN_TYPE_NOMINAL } }"};
  std::vector<v1::Point> points;
  for (int i = 0; i < 5; ++i) {
    points.push_back(
        RowPoint(IdOf(i), {{"x", 1.0 * i}, {"size", i % 2 == 0 ? "s" : "l"}, {"coat", i == 0 ? "red" : "grey"}}));
    points.back().set_label("A");
  }
  const Resampled made = Workshop(spec, points).Resample<v1::BalanceRequest>("k: 4 class_size: 60").value();
  std::set<std::string> sizes;
  for (const v1::Point& point : PointsOf(made)) {
    if (!point.attributes().contains("knn.synthetic")) continue;
    const auto is_parent = [&](const char* mark) { return point.attributes().at(mark).text() == IdOf(0); };
    const std::string& coat = point.row().fields().at("coat").string_value();
    EXPECT_TRUE(coat == "grey" || (coat == "red" && (is_parent("knn.first_parent") || is_parent("knn.second_parent"))));
    sizes.insert(point.row().fields().at("size").string_value());
  }
  EXPECT_THAT(sizes, ElementsAre("l", "m", "s"));
  for (size_t row = 0; row < made.points.size(); ++row) EXPECT_EQ(std::fmod(made.points.rows.numbers_of(row)[1], 1), 0);
}

TEST(BalanceTest, LabelsThatAreNoiseStillScoreAsChance) {
  std::string columns;
  for (char name = 'a'; name < 'i'; ++name)
    columns += fmt::format("columns {{ name: '{}' type: COLUMN_TYPE_NOMINAL }}", name);
  const v1::CollectionSpec spec = Text{"table { " + columns + " }"};
  Random random(1);
  std::vector<v1::Point> points(720);
  for (size_t i = 0; i < points.size(); ++i) {
    points[i].set_id(IdOf(i));
    points[i].set_label(i < 600 ? "A" : "B");
    for (const v1::Column& column : spec.table().columns()) {
      (*points[i].mutable_row()->mutable_fields())[column.name()].set_string_value(std::to_string(random() % 30));
    }
  }
  const Resampled made = Workshop(spec, points).Resample<v1::BalanceRequest>("").value();
  EXPECT_NEAR(Workshop(spec, PointsOf(made)).Evaluate("").value().scores().balanced_accuracy(), 0.5, 0.07);
}

TEST(MarksTest, PredictedLabelsRemoveNoGivenOne) {
  std::vector<v1::Point> points = Line({0, 1, 2, 3, 3.1, 3.2, 3.3, 20, 21, 22, 23}, "AAAABBBBBBB");
  for (const size_t i : {4, 5, 6}) (*points[i].mutable_attributes())["knn.predicted"].set_number(1);
  Workshop shop(points);
  for (const Resampled& made : {shop.Resample<v1::EditRequest>("").value(),
                                shop.Resample<v1::BalanceRequest>("method: BALANCE_METHOD_UNDERSAMPLE").value()}) {
    EXPECT_THAT(Changes(made), ElementsAre("A 4>4", "B 7>4"));
    for (const v1::Point& point : PointsOf(made)) EXPECT_TRUE(point.attributes().empty());
  }
}

TEST(BalanceTest, OnlyUndersamplesWhatHasNoMiddle) {
  const v1::CollectionSpec spec = Text{"tokens {}"};
  Random random(1);
  std::vector<v1::Point> points;
  for (size_t i = 0; i < 40; ++i)
    points.emplace_back(RandomDiscrete(IdOf(i), spec, Shape::kGaussian, random)).set_label(i < 10 ? "A" : "B");
  Workshop shop(spec, points);
  EXPECT_THAT(shop.Resample<v1::BalanceRequest>("").status(), IsUnsuited("undersample instead"));
  EXPECT_THAT(Changes(shop.Resample<v1::BalanceRequest>("method: BALANCE_METHOD_UNDERSAMPLE").value()),
              ElementsAre("A 10>10", "B 30>10"));
}

TEST(SeedTest, TheNewCollectionMeasuresAsItsSourceAcrossARestart) {
  const std::vector<v1::Point> points = Blobs({40, 40}, 2, 5);
  Workshop shop(points, "scaling: SCALING_Z_SCORE");
  const std::vector<Hit> before = shop.Search(points[0], points.size());
  Resampled made = shop.Resample<v1::CondenseRequest>("").value();
  const std::map<std::string, v1::Point> kept = ById(PointsOf(made));
  Seed seed{.spec = made.spec, .fit = shop.collection().snapshot()->space().fit(), .points = std::move(made.points)};
  Must(shop.catalog().Drop("c"));
  Must(shop.catalog().Create("c", std::move(seed)).status());
  shop.Restart();
  shop.Upsert({VectorPoint("far", {1000, 1000})});
  shop.Settle();
  std::vector<Hit> expected = before;
  std::erase_if(expected, [&](const Hit& hit) { return !kept.contains(hit.id); });
  EXPECT_EQ(shop.Search(points[0], kept.size()), expected);
}

TEST(FillTest, LeavesALabelThatCameMeanwhileAndUnmarksOneThatIsCorrected) {
  Workshop shop(Line({0, 1, 2}, "A  "));
  v1::UpdatePointsResponse response;
  Must(shop.collection().Update(Text{"updates { id: '0001' label: 'mine' }"}, response));
  const std::string guess = "label: 'A' attributes { key: 'knn.predicted' value { number: 1 } } }";
  const std::string request =
      fmt::format("updates {{ id: '0001' {0} updates {{ id: '0002' {0} updates {{ id: 'gone' {0}", guess);
  EXPECT_EQ(shop.collection().UpdateUnlabeled(Text{request}).value(), 1);
  EXPECT_EQ(shop.collection().UpdateUnlabeled(Text{request}).value(), 0);
  shop.Restart();
  EXPECT_EQ(shop.Dump()[1].label(), "mine");
  EXPECT_TRUE(shop.Dump()[2].attributes().contains("knn.predicted"));
  Must(shop.collection().Update(Text{"updates { id: '0002' label: 'A' }"}, response));
  EXPECT_TRUE(shop.Dump()[2].attributes().empty());
}

}  // namespace
}  // namespace knn::testing
