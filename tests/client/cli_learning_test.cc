// The learning commands.
#include <fstream>
#include <nlohmann/json.hpp>
#include <regex>
#include <sstream>

#include "tests/client/cli.h"

namespace knn::testing {
namespace {

using nlohmann::json;
using ::testing::HasSubstr;
using ::testing::Not;

const std::string kWine = KNN_DATA "/wine/train.csv";
const std::string kPenguins = KNN_DATA "/penguins/train.csv";
const std::string kPenguinsTest = KNN_DATA "/penguins/test.csv";

class CliLearningTest : public CliTest {
 protected:
  json Json(Words words) const {
    words.emplace_back("--json");
    return json::parse(Knn(words).out);
  }

  // Runs a command with the path of a picture at its end, and returns the picture.
  std::string Draw(Words words) const {
    words.push_back(File("picture.svg", ""));
    Knn(words);
    return (std::ostringstream() << std::ifstream(words.back()).rdbuf()).str();
  }

  // Runs a suggested command as a shell would.
  void Paste(const std::string& command) {
    const std::string script = "knn() { \"$KNN\" \"$@\"; }; " + command;
    const Outcome outcome =
        RunProgram({{"/bin/bash", "-c", script}, {{"KNN", KNN_PATH}, {"KNN_SERVER", server().address()}}});
    EXPECT_EQ(outcome.exit_code, 0) << command << "\n" << outcome.err;
  }
};

TEST_F(CliLearningTest, EvaluatePrintsScoresClassesAndTheMatrix) {
  Import("x,kind\n0,A\n1,A\n3,B\n10,B\n11,B\n14,C\n", {"--label", "kind"});
  const Outcome outcome = Knn({"evaluate", "c", "--leave-one-out", "--k", "1"});
  EXPECT_THAT(std::regex_replace(outcome.out, std::regex(" +"), " "),
              Says("6 points, leaving one out", "\naccuracy 0.6667\n", "\nA 2 0.6667 1.0000 0.8000\n", "\nB 1 2 .\n"));
  EXPECT_THAT(outcome.err, Says("class \"C\" (1 point)"));
  EXPECT_EQ(Json({"evaluate", "c", "--leave-one-out", "--k", "1"})["classes"][2]["recall"], 0);
}

TEST_F(CliLearningTest, TuneAppliesItsWinnerOnlyOnRequest) {
  Knn({"import", "c", kWine, "--label", "cultivar", "--scale", "none"});
  const double before = Json({"evaluate", "c"})["scores"]["accuracy"];
  Knn({"tune", "c"});
  EXPECT_EQ(Json({"evaluate", "c"})["scores"]["accuracy"], before);
  const json best = Json({"tune", "c", "--apply"})["candidates"][0];
  const json after = Json({"evaluate", "c"});
  EXPECT_EQ(after["settings"], best["settings"]);
  EXPECT_EQ(after["scores"], best["scores"]);
  EXPECT_GT(best["score"], before + 0.15);
  EXPECT_EQ(Json({"tune", "c", "--k", "1,3", "--weights", "uniform,gaussian", "--sigma", "2", "--metric",
                  "cosine,minkowski", "--p", "3", "--scale", "robust"})["candidates"]
                .size(),
            8);
}

TEST_F(CliLearningTest, MarksAndProjectionsSurviveExportAndBackup) {
  Knn({"import", "source", kPenguins, "--label", "species"});
  Knn({"project", "source", "mutual-information=6", "lda"});
  Knn({"balance", "source", "c"});
  Knn({"update", "c", "000000000000", "--remove-label"});
  Knn({"fill", "c", "--store", "0"});
  const std::string exported = Knn({"export", "c"}).out;
  EXPECT_THAT(exported, Says("\"projection\"", "knn.first_parent", "knn.predicted"));
  Knn({"import", "imported", File("c.jsonl", exported)});
  const std::string backup = File("c.knn", "");
  Knn({"backup", "c", backup});
  Knn({"restore", "restored", backup});
  for (const std::string copy : {"imported", "restored"}) {
    EXPECT_EQ(Knn({"export", copy}).out, exported);
    EXPECT_EQ(Knn({"classify", copy, kPenguinsTest, "--neighbors"}).out,
              Knn({"classify", "c", kPenguinsTest, "--neighbors"}).out);
    EXPECT_EQ(Json({"evaluate", copy})["scores"]["point_count"], 257);
  }
  EXPECT_THAT(Knn({"import", "rescaled", File("c.jsonl", exported), "--scale", "robust"}).err,
              Says("the projection", "not be kept"));
  const std::string spoiled = std::regex_replace(exported, std::regex("\"inputs\":\\[\\d+"), "\"inputs\":[99");
  EXPECT_THAT(Error({"import", "spoiled", File("bad.jsonl", spoiled)}), Says("the fit is not valid", "inputs"));
}

TEST_F(CliLearningTest, CondenseKeepsTheFitAndStillClassifiesTheSource) {
  Knn({"import", "c", kWine, "--label", "cultivar"});
  EXPECT_THAT(Knn({"condense", "c", "small"}).out, Says("class_0", "(all)", "124"));
  const json small = Json({"describe", "small"});
  EXPECT_LT(small["point_count"], 40);
  EXPECT_EQ(small["fit"]["features"], Json({"describe", "c"})["fit"]["features"]);
  EXPECT_EQ(small["fit"]["frozen"], true);
  EXPECT_THAT(Knn({"classify", "small", kWine}).err, Says("124 of 124"));
}

TEST_F(CliLearningTest, FillStoresOnlyConfidentLabels) {
  Import("id,x,kind\na,0,A\nb,1,A\nc,9,B\nd,10,B\n=near,0.5,\ntorn,4.9,\n", {"--label", "kind", "--k", "2"});
  EXPECT_EQ(Knn({"fill", "c"}).out, "id,prediction,confidence\n'=near,A,1\ntorn,A,0.5\n");
  EXPECT_EQ(Json({"describe", "c"})["labeled_count"], 4);
  EXPECT_THAT(Knn({"fill", "c", "--store", "0.9"}).err, Says("2 points had no label", "stored 1 label"));
  EXPECT_THAT(Knn({"export", "c", "--where", "knn.predicted>0.9"}).out,
              Says(R"("label":"A","attributes":{"knn.predicted":1.0})"));
  EXPECT_EQ(Json({"fill", "c"})["id"], "torn");
}

TEST_F(CliLearningTest, EachSuggestedCommandMendsItsFindingWhateverTheNames) {
  std::string csv = "id,-x'$(exit 1),y,kind\n";
  for (int i = 0; i < 60; ++i)
    csv += std::to_string(i) + "," + std::to_string(i % 8) + "," + std::to_string(i / 8) + (i < 8 ? ",B\n" : ",A\n");
  Import(csv + "--all; exit 1,90,90,A\ncopy,4,4,B\n", {"--label", "kind", "--feature-weight=-x'$(exit 1)=3"});
  const json remedies = Json({"diagnose", "c"})["remedies"];
  ASSERT_EQ(remedies.size(), 4) << remedies;
  const Words mended = {"c", "c", "c-balanced", "c-edited"};
  for (size_t i = 0; i < remedies.size(); ++i) {
    Paste(remedies[i]["command"]);
    EXPECT_THAT(Json({"diagnose", mended[i]})["findings"].dump(), Not(HasSubstr(remedies[i]["finding"])));
  }
  EXPECT_EQ(PointCount(), 61);
}

TEST_F(CliLearningTest, ASuggestedCommandGoesToTheServerThatWasDiagnosed) {
  Import("x,kind\n0,A\n1,A\n2,A\n3,A\n4,A\n5,A\n6,B\n7,B\n", {"--label", "kind"});
  EXPECT_THAT(Json({"diagnose", "c", "--server", server().address()})["remedies"][0]["command"].get<std::string>(),
              HasSubstr("--server=" + server().address()));
}

TEST_F(CliLearningTest, APictureDoesNotReplaceData) {
  Knn({"import", "c", kWine, "--label", "cultivar"});
  EXPECT_THAT(Error({"plot", "c", File("mine.csv", "x,y\n")}), Says("mine.csv exists and is not a picture"));
  Knn({"plot", "c", File("old.svg", Draw({"plot", "c"}))});
}

TEST_F(CliLearningTest, DiagnosesAFitWithNoCategories) {
  Import(R"({"spec":{"table":{"columns":[{"name":"a","type":"COLUMN_TYPE_NOMINAL"}]}},"fit":{"features":[{}]}}
{"row":{"a":"u"},"label":"A"}
{"row":{"a":"v"},"label":"B"})");
  EXPECT_THAT(Knn({"diagnose", "c"}).out, Says("points"));
  for (const char* step : {"pca", "lda", "nca", "chi-squared", "mutual-information"}) Try({"project", "c", step});
  Try({"plot", "c", File("picture.svg", "")});
  EXPECT_EQ(PointCount(), 2);
}

TEST_F(CliLearningTest, RefusesWhatWouldSpoilAProjectionOrTakeHours) {
  std::string csv = "x,y,kind\n";
  for (int i = 0; i < 1000; ++i)
    csv += std::to_string(i) + "," + std::to_string(i * i % 17) + (i < 500 ? ",A\n" : ",B\n");
  Import(csv, {"--label", "kind"});
  EXPECT_THAT(Error({"evaluate", "c", "--leave-one-out", "--project", "nca"}),
              Says("would fit the transform 1000 times"));
  Knn({"project", "c", "lda"});
  EXPECT_THAT(Error({"alter", "c", "--feature-weight", "y=100"}), Says("remove the projection first"));
}

TEST_F(CliLearningTest, APlotGoesByAFrozenFit) {
  // Fitted on these, z-scores leave distances as they are.
  const Words plain = {"--label", "kind", "--k", "1"};
  const std::string first = "x,y,kind\n-1,-1,A\n1,1,B\n";
  const std::string later = "x,y,kind\n40,-1,A\n-30,2,B\n9,0,A\n";
  const auto maps = [&] {
    const Words plot = {"plot", "c", File("plot.svg", ""), "--k", "1", "--resolution", "20"};
    Words of_columns = plot;
    of_columns.insert(of_columns.end(), {"--x", "x", "--y", "y"});
    return std::pair(Json(plot)["panels"], Json(of_columns)["panels"]);
  };
  Import(first, plain);
  Knn({"alter", "c", "--freeze"});
  Import(later);
  const auto frozen = maps();
  Knn({"alter", "c", "--unfreeze"});
  const auto refitted = maps();
  Knn({"alter", "c", "--scale", "none"});
  EXPECT_EQ(frozen, maps());
  EXPECT_NE(frozen.first, refitted.first);
  EXPECT_NE(frozen.second, refitted.second);
}

TEST_F(CliLearningTest, ReplacingAFrozenFitIsNoted) {
  Knn({"import", "c", kPenguins, "--label", "species"});
  Knn({"alter", "c", "--freeze"});
  EXPECT_THAT(Knn({"tune", "c", "--k", "3", "--apply"}).err, Not(HasSubstr("frozen")));
  EXPECT_THAT(Knn({"tune", "c", "--k", "3", "--scale", "robust", "--apply"}).err, Says("frozen fit", "anew"));
  EXPECT_THAT(Knn({"alter", "c", "--scale", "min-max"}).err, Says("frozen fit", "anew"));
}

TEST_F(CliLearningTest, TheTimeoutEndsWorkThatKeepsReportingProgress) {
  std::string csv = "x,y,kind\n";
  for (int i = 0; i < 3'000; ++i)
    csv += std::to_string(i) + "," + std::to_string(i * i % 17) + (i % 2 ? ",A\n" : ",B\n");
  Import(csv, {"--label", "kind"});
  EXPECT_THAT(Error({"tune", "c", "--leave-one-out", "--timeout", "1"}), Says("1s"));
}

TEST_F(CliLearningTest, PicturesKeepUsersTextAsText) {
  Import("<a>,y,kind\n0,0,<script>&\n1,0,<script>&\n5,5,\x1b]\n6,5,\x1b]\n", {"--label", "kind", "--k", "1"});
  const std::string boundary = Draw({"plot", "c", "--x", "<a>", "--y", "y", "--k", "1,3"});
  EXPECT_THAT(boundary, Says("&lt;a&gt;", "k = 1", "k = 3"));
  for (const std::string& picture : {boundary, Draw({"evaluate", "c", "--leave-one-out", "--svg"})}) {
    EXPECT_THAT(picture, Says(">&lt;script&gt;&amp;<", ">\\x1b]<", "</svg>"));
    EXPECT_THAT(picture, Not(HasSubstr("<script")));
  }
  // One k and one score leave the axes with no range of their own.
  const std::string scores = Draw({"tune", "c", "--leave-one-out", "--k", "1", "--svg"});
  EXPECT_THAT(scores, Says("accuracy against k", "inverse-square"));
  EXPECT_FALSE(std::regex_search(scores, std::regex("nan|inf")));
}

TEST_F(CliLearningTest, BadFlagsAreNamed) {
  Knn({"import", "c", kPenguins, "--target", "body_mass_g"});
  EXPECT_THAT(Error({"edit", "c", "d"}), Says("no point has a label"));
  EXPECT_THAT(Error({"evaluate", "c", "--folds", "3", "--leave-one-out"}), Says("only one of"));
  EXPECT_THAT(Error({"evaluate", "c", "--svg", "/nonexistent/x.svg"}), Says("cannot write"));
  EXPECT_THAT(Error({"tune", "c", "--k", "1,x"}), Says("--k", "\"x\""));
  EXPECT_THAT(Error({"tune", "c", "--metric", "jaccard"}), Says("jaccard takes 0 or 1"));
  EXPECT_THAT(Error({"project", "c", "umap"}), Says("umap", "pca, lda, nca"));
  EXPECT_THAT(Error({"project", "c", "--remove"}), Says("no projection"));
  EXPECT_THAT(Error({"fill", "c", "--store", "90"}), Says("0 to 1"));
  EXPECT_THAT(Error({"plot", "c", "-", "--x", "sex"}), Says("both --x and --y"));
}

}  // namespace
}  // namespace knn::testing
