// Evaluate and Tune, against hand calculations and against collections that hold just the training points.
#include <map>
#include <set>

#include "core/data/rows_reader.h"
#include "core/learn/folds.h"
#include "core/learn/predict.h"
#include "tests/core/toolbox_rig.h"
#include "tests/support/random_points.h"

namespace knn::testing {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

const std::string kByAttribute = "validation { fold_attribute: 'fold' } ";
const std::string kLeaveOneOut = "validation { leave_one_out: true } ";

std::vector<v1::Point> InFolds(std::vector<v1::Point> points, size_t folds) {
  for (size_t i = 0; i < points.size(); ++i) (*points[i].mutable_attributes())["fold"].set_integer(i % folds);
  return points;
}

// Calls `use(collection, scored)` for each fold, with a collection of the other folds alone.
template <typename Use>
void ForEachFold(const v1::CollectionSpec& spec, const std::vector<v1::Point>& points, size_t folds, Use use) {
  for (size_t fold = 0; fold < folds; ++fold) {
    std::vector<v1::Point> voting;
    std::vector<v1::Point> scored;
    for (size_t i = 0; i < points.size(); ++i) (i % folds == fold ? scored : voting).push_back(points[i]);
    Workshop training(spec, voting);
    use(training, scored);
  }
}

// What the calls that serve queries answer: the number of right labels, and the summed squared errors.
std::pair<double, double> ServedScores(Rig& rig, const std::vector<v1::Point>& queries, size_t k,
                                       const v1::Weighting& weighting) {
  const Snapshot& snapshot = *rig.collection().snapshot();
  Rows rows(snapshot.schema());
  RowsReader reader(snapshot.schema(), &rows);
  for (const v1::Point& query : queries) Must(reader.Read(query));
  const NeighborLists lists = Search(snapshot, Embedding(snapshot.space(), rows), {.k = k}).value();
  v1::ClassificationBatch votes;
  Classify(snapshot, lists, weighting, {}, v1::TIE_BREAK_NEAREST, votes);
  v1::RegressionBatch means;
  if (!queries[0].targets().empty()) Must(Regress(snapshot, lists, weighting, v1::AVERAGE_MEAN, nullptr, means));
  std::pair<double, double> scores;
  for (size_t i = 0, winner = 0; i < queries.size(); winner += votes.counts(i++)) {
    scores.first += votes.labels(votes.label_indexes(winner)) == queries[i].label() ? 1 : 0;
    if (!means.values().empty()) scores.second += std::pow(means.values(i) - queries[i].targets(0), 2);
  }
  return scores;
}

TEST(EvaluateTest, ScoresLabelsAsByHand) {
  // The nearest others have the labels A, A, A, B, B and B.
  Workshop shop(Line({0, 1, 3, 10, 11, 14}, "AABBBC"));
  const v1::Evaluation result = shop.Evaluate(kLeaveOneOut + "settings { k: 1 }").value();
  EXPECT_DOUBLE_EQ(result.scores().accuracy(), 4.0 / 6);
  EXPECT_DOUBLE_EQ(result.scores().balanced_accuracy(), (1 + 2.0 / 3 + 0) / 3);
  EXPECT_DOUBLE_EQ(result.scores().macro_f1(), (0.8 + 2.0 / 3 + 0) / 3);
  EXPECT_DOUBLE_EQ(result.classes(0).precision(), 2.0 / 3);
  EXPECT_EQ(result.classes(0).recall(), 1);
  std::vector<std::string> cells;
  for (const auto& cell : result.confusion())
    cells.push_back(fmt::format("{}>{}:{}", cell.actual(), cell.predicted(), cell.count()));
  EXPECT_THAT(cells, ElementsAre("0>0:2", "1>0:1", "1>1:2", "2>1:1"));
}

TEST(EvaluateTest, ScoresEachTargetAsByHand) {
  std::vector<v1::Point> points = Line({0, 1, 3, 50}, "    ");
  for (int i = 0; i < 3; ++i) {
    points[i].add_targets(std::array{1, 2, 6}[i]);
    points[i].add_targets(7);
  }
  Workshop shop(points, "target_names: ['a', 'b']");
  // The predictions of a are 2, 1 and 2.
  const v1::Evaluation result = shop.Evaluate(kLeaveOneOut + "settings { k: 1 }").value();
  EXPECT_DOUBLE_EQ(result.targets(0).rmse(), std::sqrt(6));
  EXPECT_DOUBLE_EQ(result.targets(0).mae(), 2);
  EXPECT_DOUBLE_EQ(result.targets(0).r2(), 1 - 18.0 / 14);
  EXPECT_EQ(result.targets(1).r2(), 1);
  EXPECT_DOUBLE_EQ(result.scores().mae(), 1);
  EXPECT_THAT(result.warnings(), ElementsAre(HasSubstr("1 point without a target")));
}

TEST(EvaluateTest, LeavesAPointOutByItsIdAndNotItsCopy) {
  // Dropping the first hit would let the second point vote for itself, and dropping all at 0 would cost the last two.
  for (const char* settings : {"", "scaling: SCALING_Z_SCORE"}) {
    Workshop shop(Line({0, 0, 5, 5}, "ABCC"), settings);
    EXPECT_EQ(shop.Evaluate(kLeaveOneOut + "settings { k: 1 }")->scores().accuracy(), 0.5);
  }
  // A point may not even be among the k + 1 first of its copies.
  Workshop copies(Line({0, 0, 0, 0}, "AABB"));
  EXPECT_EQ(copies.Evaluate(kLeaveOneOut + "settings { k: 1 }")->scores().accuracy(), 0.5);
}

TEST(EvaluateTest, FitsTheScalerOnTheTrainingFoldsAlone) {
  // Had the far point been fitted while it is scored, it would have crushed the dimension that tells the classes apart.
  std::vector<v1::Point> points = InFolds(Blobs({20, 20}, 2, 6), 2);
  points[0].mutable_vector()->set_values(0, -1e6);
  const v1::CollectionSpec spec = Text{"vector { dimensions: 2 } scaling: SCALING_MIN_MAX default_k: 1"};
  Workshop shop(spec, points);
  const v1::Evaluation result = shop.Evaluate(kByAttribute).value();
  EXPECT_GT(result.folds(0).accuracy(), 0.9);
  EXPECT_LT(result.folds(1).accuracy(), 0.8);
  for (const size_t folds : {size_t{2}, points.size()}) {
    double right = 0;
    ForEachFold(spec, points, folds, [&](Workshop& training, const std::vector<v1::Point>& scored) {
      right += ServedScores(training, scored, 1, Text{"uniform {}"}).first;
    });
    EXPECT_EQ(shop.Evaluate(folds == 2 ? kByAttribute : kLeaveOneOut)->scores().accuracy(), right / 40);
  }
}

TEST(EvaluateTest, FitsSelectionsAndProjectionsOnTheTrainingFoldsAlone) {
  // The labels are unrelated to the features. A step that had seen them would find features that seem to predict them.
  std::vector<v1::Point> points = InFolds(Blobs({18, 18}, 30, 0), 3);
  for (v1::Point& point : points) {
    for (float& value : *point.mutable_vector()->mutable_values()) value = std::abs(value);
  }
  const v1::CollectionSpec spec = Text{"vector { dimensions: 30 } default_k: 3"};
  for (const std::string method : {"MUTUAL_INFORMATION", "CHI_SQUARED", "PCA", "LDA", "NCA"}) {
    SCOPED_TRACE(method);
    const std::string step = "{ method: PROJECTION_METHOD_" + method + (method == "LDA" ? " }" : " components: 3 }");
    double right = 0;
    ForEachFold(spec, points, 3, [&](Workshop& training, const std::vector<v1::Point>& scored) {
      Must(training.Project("steps " + step).status());
      right += ServedScores(training, scored, 3, Text{"uniform {}"}).first;
    });
    Workshop shop(spec, points);
    EXPECT_EQ(shop.Evaluate(fmt::format("{} projection {}", kByAttribute, step))->scores().accuracy(), right / 36);
    // The collection's own projection has seen every label, so only its steps are used.
    Must(shop.Project("steps " + step).status());
    EXPECT_EQ(shop.Evaluate(kByAttribute)->scores().accuracy(), right / 36);
    EXPECT_LT(right / 36, 0.75);
    if (method == "LDA") {
      EXPECT_GT(ServedScores(shop, points, 3, Text{"uniform {}"}).first / 36, 0.95);
    }
  }
}

TEST(EvaluateTest, DealsEachClassEvenlyAndBySeed) {
  Workshop shop(Blobs({23, 11, 7}, 2, 1));
  const Examples examples(*shop.collection().snapshot(), Examples::Which::kLabeled);
  const auto split = [&](const std::string& text) { return Folds::Split(examples, Text{text}).value(); };
  std::multiset<uint32_t> seen;
  for (size_t fold = 0; fold < 5; ++fold) {
    const Examples::Numbers scored = split("").ScoredIn(fold);
    seen.insert(scored.begin(), scored.end());
    EXPECT_NEAR(scored.size(), 41.0 / 5, 0.99);
    for (size_t number = 0; const double size : {23, 11, 7})
      EXPECT_NEAR(examples.ByClass(scored)[number++].size(), size / 5, 0.99);
  }
  EXPECT_THAT(seen, ::testing::ElementsAreArray(examples.All()));
  EXPECT_EQ(split("seed: 3").ScoredIn(0), split("seed: 3").ScoredIn(0));
  EXPECT_NE(split("seed: 3").ScoredIn(0), split("seed: 4").ScoredIn(0));
}

TEST(EvaluateTest, KeepsSyntheticPointsFromVotingOnTheirParents) {
  // Each B is among As, and has a synthetic twin that would vote it right.
  std::vector<v1::Point> points = InFolds(Line({0, 1, 2, 10, 11, 12}, "ABAABA"), 2);
  for (const auto& [parent, mark] : std::map<int, const char*>{{1, "knn.first_parent"}, {4, "knn.second_parent"}}) {
    for (const char* prefix : {"s", "t", "u"}) {
      v1::Point twin = points[parent];
      twin.set_id(prefix + twin.id());
      (*twin.mutable_attributes())["knn.synthetic"].set_boolean(true);
      (*twin.mutable_attributes())[mark].set_text(IdOf(parent));
      (*twin.mutable_attributes())["fold"].set_integer(1 - parent % 2);
      points.push_back(twin);
    }
  }
  Workshop shop(points, "default_k: 1");
  for (const std::string& request :
       {kLeaveOneOut, kByAttribute, kLeaveOneOut + "settings { scaling: SCALING_ROBUST }"}) {
    const v1::Evaluation result = shop.Evaluate(request).value();
    EXPECT_EQ(result.scores().point_count(), 6);
    EXPECT_EQ(result.classes(1).recall(), 0);
  }
  // They do vote on other points. Here nothing else could make the last B right.
  points.push_back(VectorPoint("z", {11.1}, "B"));
  points[4].mutable_vector()->set_values(0, 100);
  Workshop more(points, "default_k: 1");
  EXPECT_DOUBLE_EQ(more.Evaluate(kLeaveOneOut)->classes(1).recall(), 1.0 / 3);
}

TEST(EvaluateTest, NeitherScoresNorTrustsPredictedLabels) {
  std::vector<v1::Point> points = Line({0, 1, 10, 11, 0.1}, "AABBB");
  (*points[4].mutable_attributes())["knn.predicted"].set_number(0.9);
  const v1::Evaluation result = Workshop(points, "default_k: 1").Evaluate(kLeaveOneOut).value();
  EXPECT_EQ(result.scores().point_count(), 4);
  EXPECT_EQ(result.scores().accuracy(), 1);
  EXPECT_THAT(result.warnings(), Contains(HasSubstr("1 point with a predicted label")));
}

TEST(EvaluateTest, IsExactWhateverTheIndexAndTheHistory) {
  const std::vector<v1::Point> points = Blobs({150, 150}, 4, 1);
  const std::string expected = Workshop(points).Evaluate(kLeaveOneOut)->SerializeAsString();
  for (const std::string index : {"lsh { hashes: 8 tables: 1 probes: 1 }", "vp_tree {}"}) {
    Workshop shop({points.begin() + 100, points.end()}, "index { " + index + " }");
    shop.Upsert({points.begin(), points.begin() + 120});
    EXPECT_EQ(shop.Evaluate(kLeaveOneOut)->SerializeAsString(), expected) << index;
  }
}

TEST(EvaluateTest, SaysWhatIsMissingOrOutOfRange) {
  EXPECT_THAT(Workshop(Line({0, 1}, "  ")).Evaluate("").status(), IsUnsuited("no point has a label or a target"));
  Workshop shop(Line({0, 1, 2, 3}, "AABB"));
  EXPECT_THAT(shop.Evaluate("validation { task: TASK_REGRESS }").status(), IsUnsuited("no point has a target"));
  EXPECT_THAT(shop.Evaluate("").status(), IsUnsuited("5 folds, but only 4 points"));
  EXPECT_THAT(shop.Evaluate("validation { folds: 2 }").status(), IsUnsuited("k is 5, but a fold has only 2"));
  EXPECT_THAT(shop.Evaluate("validation { folds: 1 }").status(), IsInvalid("expected 2 to 100"));
  EXPECT_THAT(shop.Evaluate(kByAttribute).status(), IsUnsuited("point \"0000\" has no attribute \"fold\""));
  EXPECT_THAT(
      shop.Evaluate("validation { leave_one_out: true shared_fit: true } projection { method: PROJECTION_METHOD_LDA }")
          .status(),
      IsInvalid("shared fit"));
  EXPECT_THAT(shop.Tune("validation { folds: 2 } score: SCORE_RMSE").status(), IsInvalid("does not score labels"));
  EXPECT_THAT(shop.Tune("validation { folds: 2 } ks: 0").status(), IsInvalid("k is 0"));
}

TEST(TuneTest, EverySettingScoresAsQueriesWould) {
  Random random(5);
  std::vector<v1::Point> points;
  for (size_t i = 0; i < 90; ++i) {
    v1::Point& point = points.emplace_back(i % 9 == 8 ? points[i - 4] : RandomRow("", random));
    point.set_id(IdOf(i));
    point.set_label(std::string(1, 'A' + random() % 3));
    point.clear_targets();
    point.add_targets(random() % 100);
    point.set_weight(1 + random() % 2);
  }
  points = InFolds(points, 3);
  Workshop shop(MixedTableSpec(), points);
  const std::string grid = "ks: [4, 1, 9] metrics [{ euclidean {} }, { manhattan {} }] scalings: SCALING_ROBUST ";
  for (const std::string task : {"TASK_CLASSIFY", "TASK_REGRESS"}) {
    const v1::Tuning tuning =
        shop.Tune(fmt::format("{} validation {{ fold_attribute: 'fold' task: {} }}", grid, task)).value();
    ASSERT_EQ(tuning.candidates_size(), 3 * 4 * 2);
    for (const v1::Candidate& candidate : tuning.candidates()) {
      SCOPED_TRACE(candidate.ShortDebugString());
      v1::CollectionSpec spec = MixedTableSpec();
      *spec.mutable_metric() = candidate.settings().metric();
      spec.set_scaling(v1::SCALING_ROBUST);
      double total = 0;
      ForEachFold(spec, points, 3, [&](Workshop& training, const std::vector<v1::Point>& scored) {
        const auto [right, squares] =
            ServedScores(training, scored, candidate.settings().k(), candidate.settings().weighting());
        total += task == "TASK_CLASSIFY" ? right : squares;
      });
      EXPECT_NEAR(candidate.score(), task == "TASK_CLASSIFY" ? total / 90 : std::sqrt(total / 90), 1e-10);
    }
  }
}

TEST(TuneTest, ChoosesTheBestWhenEveryScoreIsNegative) {
  // Neighbours have opposite targets, so no k explains anything, and k = 3 is the least bad.
  std::vector<v1::Point> points;
  for (int i = 0; i < 30; ++i) points.emplace_back(VectorPoint(IdOf(i), {static_cast<float>(i)})).add_targets(i % 2);
  Workshop shop(points);
  const std::string grid = "ks: [1, 2, 3] weightings { uniform {} } metrics { euclidean {} } scalings: SCALING_NONE";
  for (const std::string score : {"SCORE_R2", "SCORE_RMSE", "SCORE_MAE"}) {
    const v1::Tuning tuning = shop.Tune(fmt::format("{} {} score: {}", kLeaveOneOut, grid, score)).value();
    for (const v1::Candidate& candidate : tuning.candidates()) EXPECT_LT(candidate.scores().r2(), 0);
    EXPECT_EQ(tuning.candidates(0).settings().k(), 3);
  }
}

TEST(TuneTest, NamesAClassThatIsTooSmall) {
  const v1::Tuning tuning = Workshop(Blobs({50, 1}, 2, 1)).Tune("ks: 5").value();
  EXPECT_THAT(tuning.warnings(), ElementsAre(AllOf(HasSubstr("5 folds"), HasSubstr("class \"B\" (1 point)")),
                                             AllOf(HasSubstr("k = 5"), HasSubstr("class \"B\""))));
}

TEST(TuneTest, UsualGridHasOddKsUpToTheRootAndOnlyValidPairs) {
  const v1::Tuning tuning =
      Workshop(Blobs({450, 450}, 2, 2), "metric { dot {} }").Tune("validation { folds: 2 }").value();
  std::set<uint32_t> ks;
  std::map<int, std::set<int>> weightings;
  for (const v1::Candidate& candidate : tuning.candidates()) {
    ks.insert(candidate.settings().k());
    weightings[candidate.settings().metric().kind_case()].insert(candidate.settings().weighting().kind_case());
    EXPECT_LE(candidate.score(), tuning.candidates(0).score());
  }
  EXPECT_THAT(ks, ElementsAre(1, 3, 5, 7, 9, 11, 13, 15, 19, 25, 29));
  EXPECT_EQ(weightings.size(), 4);
  EXPECT_THAT(weightings[v1::Metric::kDot], ElementsAre(v1::Weighting::kUniform));
  EXPECT_EQ(weightings[v1::Metric::kCosine].size(), 4);
}

}  // namespace
}  // namespace knn::testing
