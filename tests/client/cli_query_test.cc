// search, classify and regress, against answers worked out by hand or by brute force.
#include <cmath>

#include "tests/client/cli.h"

namespace knn::testing {
namespace {

class QueryTest : public CliTest {
 protected:
  // The rows under the header for one inline query to "c".
  std::string Ask(const std::string& command, const std::string& query, Words flags = {}) const {
    flags.insert(flags.begin(), {command, "c", "--query", query});
    const std::string out = Knn(flags).out;
    return out.substr(out.find('\n') + 1);
  }
};

TEST_F(QueryTest, SearchWritesRankedHitsAndTheTimeTaken) {
  Import("id,x,y\na,3,4\nb,0,0.1\nc,-6,8\n", {"--scale", "none"});
  const Outcome outcome = Knn({"search", "c", "-", "--k", "2"}, "Y,extra,x\n0,?,0\n8,?,-6\n");
  EXPECT_EQ(outcome.out.substr(0, outcome.out.rfind("1,2,a")), "query,rank,id,distance\n0,1,b,0.1\n0,2,a,5\n1,1,c,0\n");
  EXPECT_THAT(outcome.err, ::testing::MatchesRegex("2 queries in [0-9.]+ ms\n"));
  EXPECT_THAT(Error({"search", "c", "-"}, "x\n1\n"), Says("no column \"y\""));
}

TEST_F(QueryTest, MinkowskiTakesItsPowerAndKeepsIt) {
  const std::string file = "id,x,y\na,3,-4\n";
  EXPECT_THAT(ImportError(file, {"--metric", "minkowski"}), Says("needs --p"));
  EXPECT_THAT(ImportError(file, {"--p", "3"}), Says("--p goes only with --metric minkowski"));
  Import(file, {"--metric", "minkowski", "--p", "inf", "--scale", "none"});
  EXPECT_EQ(Ask("search", "0,0"), "0,1,a,4\n");
  EXPECT_THAT(ImportError("id,x,y\nb,0,0\n", {"--p", "3"}), Says("p = 3", "p = inf"));
  Knn({"import", "copy", "-"}, Knn({"export", "c"}).out);
  EXPECT_THAT(Knn({"describe", "copy"}).out, Says("minkowski with p = inf"));
}

TEST_F(QueryTest, MahalanobisTakesACovarianceOrSaysThatItsOwnIsSingular) {
  const std::string file = "id,x,y\na,8,0\nb,0,3\n";
  Import(file,
         {"--metric", "mahalanobis", "--covariance", File("c.npy", Npy("<f8", "2, 2", Bytes<double>({16, 0, 0, 1})))});
  EXPECT_EQ(Ask("search", "0,0"), "0,1,a,2\n0,2,b,3\n");
  Knn({"import", "fitted", "-", "--metric", "mahalanobis"}, file);
  EXPECT_THAT(Knn({"describe", "fitted"}).out, Says("singular"));
}

TEST_F(QueryTest, HaversineRefusesDegreesOutOfRangeBeforeAnyRowIsSent) {
  EXPECT_THAT(ImportError("Lat,lon\n-90,360\n139.7,35.7\n", {"--metric", "haversine"}),
              Says("line 3", "the latitude is 139.7, not -90 to 90", "swapped"));
  EXPECT_THAT(ImportError("lat,east\n0,-181\n", {"--metric", "haversine", "--longitude", "east"}),
              Says("line 2", "the longitude is -181"));
}

TEST_F(QueryTest, HaversineTakesNamedColumns) {
  Import("id,east,north\npole,10,90\n", {"--metric", "haversine", "--latitude", "north", "--longitude", "east"});
  EXPECT_EQ(Ask("search", "-120,90"), "0,1,pole,0\n");
}

TEST_F(QueryTest, WhereAndRadiusNarrowThePoints) {
  Import("id,x,kind,t,zip\na,1,cat,9007199254740992,01\nb,2,dog,9007199254740993,x\nc,3,,,y\n",
         {"--scale", "none", "--label", "kind", "--attribute", "t", "--attribute", "zip"});
  const auto ids = [&](const Words& flags) {
    std::string found;
    for (const std::string& line : Split(Ask("search", "0", flags), '\n'))
      found += line.empty() ? "" : Split(line, ',')[2];
    return found;
  };
  EXPECT_EQ(ids({"--where", "t>9007199254740992"}), "b");
  EXPECT_EQ(ids({"--where", "X >= 2", "--where", "x<3"}), "b");
  EXPECT_EQ(ids({"--where", "kind != cat"}), "b");
  EXPECT_EQ(ids({"--where", "zip in 01, y"}), "ac");
  EXPECT_EQ(ids({"--where", "label==cat"}), "a");
  EXPECT_EQ(ids({"--where", "kind!=\"cat\""}), "b");
  EXPECT_EQ(ids({"--where", "zip in 'a=b,c', 'x'"}), "b");
  EXPECT_THAT(Error({"delete", "c", "--where", "id=a"}), Says("cannot test \"id\""));
  EXPECT_EQ(ids({"--radius", "2"}), "ab");
  EXPECT_EQ(ids({"--radius", "2", "--k", "1"}), "a");
  for (const char* bad : {"x", "=1", "x=>1", "x<>1", "x<", "x<one", "kind!=cat and x>2", "kind!=cat,dog",
                          "kind!=cat|dog", "kind!='cat", "kind!='cat' or dog", "zip in x,"}) {
    EXPECT_THAT(Error({"search", "c", "--query", "0", "--where", bad}), Says("--where", bad));
  }
  EXPECT_THAT(Error({"search", "c", "--query", "0", "--radius", "-1"}), Says("--radius"));
}

TEST_F(QueryTest, DeleteAndExportTakeWhere) {
  Import("id,x\na,1\nb,2\nc,3\n");
  EXPECT_THAT(Knn({"export", "c", "--where", "x<=2"}).err, Says("exported 2 points"));
  EXPECT_THAT(Knn({"delete", "c", "--where", "typo!=1"}).err, Says("taken for an attribute", "deleted 0 points"));
  Knn({"delete", "c", "--where", "x!=2"});
  EXPECT_THAT(Points(), ::testing::ElementsAre(Says("\"b\"")));
}

TEST_F(QueryTest, KIsCappedByThePointsAndMustBeInRange) {
  Knn({"create", "c", "--dimensions", "1"});
  EXPECT_EQ(Ask("search", "0"), "");
  Import("id,x\na,1\nb,2\nc,3\n");
  EXPECT_EQ(Ask("search", "0", {"--k", "5"}), "0,1,a,1\n0,2,b,2\n0,3,c,3\n");
  for (const char* k : {"0", "-1", "2147483647", "1.5"}) {
    EXPECT_THAT(Error({"search", "c", "--query", "0", "--k", k}), Says("--k", k, "1 to 10000"));
  }
}

TEST_F(QueryTest, AnInlineQueryGoesByPositionOrByName) {
  Import("id,x,y\na,-1,2\nb,2,-1\n", {"--scale", "none", "--k", "1"});
  EXPECT_EQ(Ask("search", "-1,2"), "0,1,a,0\n");
  EXPECT_EQ(Ask("search", "y=-1, X=2"), "0,1,b,0\n");
  EXPECT_THAT(Error({"search", "c", "--query", "1"}), Says("1 value", "x, y"));
  EXPECT_THAT(Error({"search", "c", "--query", "x=1"}), Says("y=NA"));
  EXPECT_THAT(Error({"search", "c", "--query", "x=1,z=2"}), Says("no column \"z\""));
}

TEST_F(QueryTest, ManyQueriesKeepTheirOrderFromEitherKindOfFile) {
  std::vector<float> values(7'000);
  std::string csv = "value\n";
  std::string labels;
  std::string expected = "query,prediction,probability,tied\n";
  for (size_t i = 0; i < values.size(); ++i) {
    values[i] = i;
    csv += std::to_string(i) + "\n";
    labels += "L" + std::to_string(i) + "\n";
    expected += std::to_string(i) + ",L" + std::to_string(i) + ",1,false\n";
  }
  const std::string array = Npy("<f4", "7000, 1", Bytes(values));
  Import(array, {"--labels", File("labels", labels), "--k", "1"});
  EXPECT_TRUE(Knn({"classify", "c", File("q.csv", csv)}).out == expected);
  const Outcome scored = Knn({"classify", "c", File("q.npy", array), "--labels", File("labels", labels)});
  EXPECT_TRUE(scored.out == expected);
  EXPECT_THAT(scored.err, Says("accuracy 1.0000 (7000 of 7000)"));
}

TEST_F(QueryTest, LabelsComeBackAsTheyWereWritten) {
  const std::string file = "x,kind\n1,01\n2,1\n3,NA\n4,猫\n";
  Import(file, {"--label", "kind"});
  EXPECT_EQ(Knn({"classify", "c", "-", "--k", "1"}, file).out,
            "query,prediction,probability,tied\n0,01,1,false\n1,1,1,false\n2,NA,1,false\n3,猫,1,false\n");
}

TEST_F(QueryTest, EachVotingOptionChangesTheVote) {
  Import("id,x,kind\np,1,z\nq,2,a\nr,2,a\n", {"--label", "kind", "--scale", "none"});
  EXPECT_EQ(Ask("classify", "0", {"--k", "2"}), "0,z,0.5,true\n");
  EXPECT_EQ(Ask("classify", "0", {"--k", "2", "--tie-break", "smallest-label"}), "0,a,0.5,true\n");
  EXPECT_EQ(Ask("classify", "0", {"--weights", "inverse"}), "0,z,0.5,true\n");
  EXPECT_EQ(Ask("classify", "0", {"--balanced"}), "0,z,0.5,true\n");
  EXPECT_EQ(Ask("classify", "0", {"--class-weight", "z=6", "--probabilities"}),
            "0,z,0.75,false,\"{\"\"z\"\":0.75,\"\"a\"\":0.25}\"\n");
  EXPECT_EQ(Ask("classify", "0", {"--k", "1", "--neighbors"}),
            "0,z,1,false,\"[{\"\"id\"\":\"\"p\"\",\"\"distance\"\":1}]\"\n");
  const auto share = [&](const Words& flags) { return std::stod(Split(Ask("classify", "0", flags), ',').at(2)); };
  EXPECT_NEAR(share({"--weights", "inverse-square"}), 1 / 1.5, 1e-12);
  EXPECT_NEAR(share({"--sigma", "1"}), 1 / (1 + 2 * std::exp(-1.5)), 1e-12);
  EXPECT_THAT(Error({"classify", "c", "-q", "0", "--weights", "inverse", "--sigma", "1"}), Says("gaussian"));
}

TEST_F(QueryTest, NotesTiesAbstentionsAndFilledInValues) {
  Import("x,coat,kind\n1,long,a\n3,long,b\n", {"--label", "kind"});
  EXPECT_THAT(Knn({"classify", "c", "-"}, "x,coat\n1,long\nNA,long\n2,bald\n").err,
              Says("\"x\" is missing, and took the median 2 (query 1)", "\"bald\", which is unseen",
                   "tied (3 queries, from query 0)"));
  const Outcome outcome = Knn({"regress", "c", "--query", "1,long"});
  EXPECT_EQ(outcome.out, "query,prediction\n0,\n");
  EXPECT_THAT(outcome.err, Says("abstained"));
  EXPECT_EQ(Ask("classify", "1,long", {"--class-weight", "a=0", "--class-weight", "b=0"}), "0,,,false\n");
}

TEST_F(QueryTest, RegressAveragesAndScoresEachTarget) {
  Import("x,a,b,w\n1,0,5,3\n2,8,5,1\n", {"--target", "a", "--target", "b", "--point-weight", "w"});
  const Outcome outcome = Knn({"regress", "c", "-"}, "x,a,b\n0,5,5\n0,-2,5\n0,,\n");
  EXPECT_EQ(outcome.out, "query,prediction_a,prediction_b\n0,2,5\n1,2,5\n2,2,5\n");
  EXPECT_THAT(outcome.err, Says("RMSE of a 3.53553 (2 queries)", "RMSE of b 0 "));
  const Words median = Split(Ask("regress", "0", {"--average", "median", "--deviation"}), ',');
  EXPECT_EQ(median.at(1), "0");
  EXPECT_NEAR(std::stod(median.at(2)), std::sqrt(12), 1e-12);
}

TEST_F(QueryTest, AFormulaStaysTextUnlessRawIsAsked) {
  Import("id,x\n=1+1,1\n-5,2\n-,3\n\"@a,\"\"b\"\"\",4\n", {"--scale", "none"});
  const Outcome guarded = Knn({"search", "c", "--query", "0"});
  EXPECT_EQ(guarded.out, "query,rank,id,distance\n0,1,'=1+1,1\n0,2,-5,2\n0,3,-,3\n0,4,\"'@a,\"\"b\"\"\",4\n");
  EXPECT_THAT(guarded.err, Says("2 cells", "--raw"));
  EXPECT_EQ(Ask("search", "0", {"--raw", "--k", "1"}), "0,1,=1+1,1\n");
}

TEST_F(QueryTest, TheAccuracyOnWineIsThatOfABruteForce) {
  const auto read = [](const std::string& path) {
    std::vector<Words> rows;
    for (const std::string& line : Split(ReadFile(path), '\n')) rows.push_back(Split(line, ','));
    return std::vector(rows.begin() + 1, rows.end());
  };
  const std::vector<Words> train = read(KNN_DATA "/wine/train.csv");
  int right = 0;
  for (const Words& query : read(KNN_DATA "/wine/test.csv")) {
    std::pair<double, std::string> nearest(HUGE_VAL, "");
    for (const Words& row : train) {
      double distance = 0;
      for (size_t i = 0; i + 1 < row.size(); ++i) distance += std::abs(std::stod(row[i]) - std::stod(query[i]));
      nearest = std::min(nearest, {distance, row.back()});
    }
    right += nearest.second == query.back() ? 1 : 0;
  }
  Import(ReadFile(KNN_DATA "/wine/train.csv"), {"--label", "cultivar", "--metric", "manhattan", "--scale", "none"});
  EXPECT_THAT(Knn({"classify", "c", "-", "--k", "1"}, ReadFile(KNN_DATA "/wine/test.csv")).err,
              Says("(" + std::to_string(right) + " of 54)"));
}

}  // namespace
}  // namespace knn::testing
