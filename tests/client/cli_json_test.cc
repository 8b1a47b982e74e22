// JSON Lines, as people type them and as export writes them.
#include "tests/client/cli.h"

namespace knn::testing {
namespace {

using ::testing::ElementsAre;
using JsonTest = CliTest;

TEST_F(JsonTest, EachKindIsInferredAndItsExportReadsBackUnchanged) {
  const std::vector<std::pair<std::string, std::string>> forms = {
      {R"("vector":[1,0.1])", R"("vector":[1,0.1])"},
      {R"("vector":{"values":[1,2]})", R"("vector":[1,2])"},
      {R"("row":{"y":1,"x":"a","z":null})", R"("row":{"y":1,"x":"a","z":null})"},
      {R"("bits":"011010011")", R"("bits":"011010011")"},
      {R"("bits":[0,1,true,false])", R"("bits":"0110")"},
      {R"("text":" é\"\n猫")", R"("text":" é\"\u000a猫")"},
      {R"("sparse":{"indices":[9,3,4],"values":[1,0.1,0]})", R"("sparse":{"indices":[3,9],"values":[0.1,1]})"},
      {R"("sparse":{"10":2,"9":1})", R"("sparse":{"indices":[9,10],"values":[1,2]})"},
      {R"("sparse":{"indices":[3.0],"values":[1]})", R"("sparse":{"indices":[3],"values":[1]})"},
      {R"("sparse":{})", R"("sparse":{"indices":[],"values":[]})"},
      {R"("tokens":["y","x","y",7])", R"("tokens":["7","x","y"])"},
      {R"("tokens":[])", R"("tokens":[])"},
  };
  for (const auto& [typed, stored] : forms) {
    Import(R"({"id":"a",)" + typed + R"(,"label":"l"})");
    EXPECT_THAT(Points(), ElementsAre(R"({"id":"a",)" + stored + R"(,"label":"l"})"));
    const std::string exported = Knn({"export", "c"}).out;
    Knn({"drop", "c"});
    Import(exported);
    EXPECT_EQ(Knn({"export", "c"}).out, exported);
    Knn({"drop", "c"});
  }
}

TEST_F(JsonTest, EveryKindSurvivesAnExportWithExtremeValuesAndEveryField) {
  const std::string rest = R"(,"label":" =NA,\"猫\"\u000a","targets":[0.30000000000000004,-1e+150],"weight":0,)"
                           R"("attributes":{"b":false,"i":-9223372036854775808,"n":3.0,"t":"007","z":""}})";
  for (const std::string features : {
           R"("vector":[3.4028235e+38,1e-45,-0.0,0.1])",
           R"("row":{"time":1700000001.000001,"tiny":5e-324,"code":"01","na":"NA","gap":null})",
           R"("bits":"100000001")",
           R"("text":"\u001b猫 ,")",
           R"("sparse":{"indices":[0,4294967295],"values":[-1e-45,3.4028235e+38]})",
           R"("tokens":[" a","01","猫"])",
       }) {
    const std::string point = std::string(R"({"id":"\u0009 a",)").append(features).append(rest);
    Import(point, {"--k", "3", "--weights", "inverse", "--index", "flat"});
    const std::string exported = Knn({"export", "c"}).out;
    Knn({"drop", "c"});
    Knn({"import", "c", "-"}, exported);
    EXPECT_THAT(Points(), ElementsAre(point));
    EXPECT_EQ(Knn({"export", "c"}).out, exported);
    Knn({"drop", "c"});
  }
}

TEST_F(JsonTest, AScaledExportCanBeImportedUnderAMetricWithNoScaling) {
  Import(R"({"row":{"x":1}})");
  const std::string exported = Knn({"export", "c"}).out;
  Knn({"drop", "c"});
  Import(exported, {"--metric", "hamming"});
  EXPECT_THAT(Knn({"describe", "c"}).out, ::testing::ContainsRegex("scale +none"));
}

TEST_F(JsonTest, TheOtherFieldsHaveShortForms) {
  Import(
      "\xef\xbb\xbf\r\n"
      R"({"id":7,"bits":"0","label":1.0,"target":2.5,"weight":null})"
      "\r\n\r\n"
      R"({"id":"b","bits":"1","label":null,"targets":[],"attributes":{"n":1,"none":null}})");
  EXPECT_THAT(Points(), ElementsAre(R"({"id":"7","bits":"0","label":"1","targets":[2.5]})",
                                    R"({"id":"b","bits":"1","attributes":{"n":1}})"));
}

TEST_F(JsonTest, ColumnsAndTargetsAreFoundInTheWholeFile) {
  Import(R"({"id":"a","row":{"y":null}})"
         "\n"
         R"({"id":"b","row":{"x":1,"y":"red"},"targets":[1,2]})");
  EXPECT_THAT(Points(), ElementsAre(R"({"id":"a","row":{"y":null,"x":null}})",
                                    R"({"id":"b","row":{"y":"red","x":1},"targets":[1,2]})"));
  EXPECT_EQ(Knn({"regress", "c", "--query", "red,1"}).out, "query,prediction_y0,prediction_y1\n0,1,2\n");
}

TEST_F(JsonTest, QueriesAreScoredAndMayHaveOtherKeys) {
  Import(R"({"tokens":["a","b"],"label":"first"})"
         "\n"
         R"({"tokens":["c"],"label":"second"})");
  const Outcome outcome = Knn({"classify", "c", "-", "--k", "1"}, R"({"tokens":["b"],"label":"first","note":1})"
                                                                  "\n"
                                                                  R"({"tokens":["c","z"],"label":"first"})");
  EXPECT_EQ(outcome.out, "query,prediction,probability,tied\n0,first,1,false\n1,second,1,false\n");
  EXPECT_THAT(outcome.err, Says("accuracy 0.5000 (1 of 2)"));
}

TEST_F(JsonTest, ABadPointIsNamedByItsLine) {
  const auto error = [&](const std::string& first, const std::string& second) {
    return ImportError("{" + first + "}\n{" + second + "}\n");
  };
  EXPECT_THAT(error(R"("bits":"01")", R"("bits":"011")"), Says("line 2", "3 bits, not 2"));
  EXPECT_THAT(error(R"("bits":"01")", R"("bits":"0x")"), Says("line 2", "character 2"));
  EXPECT_THAT(error(R"("bits":"01")", R"("bits":10)"), Says("line 2", "not a string"));
  EXPECT_THAT(error(R"("text":"猫")", R"("text":"cat")"), Says("line 2", "3 characters, not 1"));
  EXPECT_THAT(error(R"("text":"")", R"("text":"")"), Says("line 1", "0 features"));
  EXPECT_THAT(error(R"("vector":[1])", R"("vector":[1,2])"), Says("line 2", "2 numbers, not 1"));
  EXPECT_THAT(error(R"("vector":[1])", R"("tokens":[])"), Says("line 2", "has no \"vector\""));
  EXPECT_THAT(error(R"("vector":[1],"text":"a")", ""), Says("line 1", "exactly one of"));
  EXPECT_THAT(error(R"("tokens":[])", R"("tokens":[""])"), Says("line 2", "token"));
  EXPECT_THAT(error(R"("tokens":[])", R"("tokens":"a b")"), Says("line 2", "not an array"));
  EXPECT_THAT(error(R"("tokens":[])", R"("tokens":[],"lable":"a")"), Says("line 2", "lable"));
  EXPECT_THAT(error(R"("sparse":{})", R"("sparse":{"indices":[1,2],"values":[1]})"), Says("line 2", "2 indices but 1"));
  EXPECT_THAT(error(R"("row":{"x":1})", R"("row":{"x":"a"})"), Says("line 2", "\"x\"", "holds numbers"));
  EXPECT_THAT(ImportError(R"([{"bits":"01"}])"), Says("JSON array"));
  EXPECT_THAT(Error({"import", "c", File("a.jsonl", "[\n{}\n]")}), Says("JSON array"));
  EXPECT_THAT(error(R"("row":{"x":"n/a"})", R"("row":{"x":1})"), Says("line 2", "first value"));
  EXPECT_THAT(error(R"("bits":"0")", R"("bits":"0","targets":["2"])"), Says(R"(the text "2" is not a number)"));
  EXPECT_THAT(error(R"("bits":"0")", R"("bits":"0","id":123456789012345678901)"), Says("line 2", "in quotes"));
  EXPECT_THAT(error(R"("vector":[1])", R"("vector":[NaN])"), Says("line 2", "no NaN"));
  EXPECT_THAT(Error({"import", "c", File("a.jsonl", "// points\n{}")}), Says("line 1", "JSON object"));
}

TEST_F(JsonTest, AnExportedSpecNeedsAWeightForEachFeatureEvenInADryRun) {
  EXPECT_THAT(ImportError(R"({"spec":{"vector":{"dimensions":3,"weights":[1,2]}}})", {"--dry-run"}),
              Says("line 1", "2 weights for 3 features"));
}

TEST_F(JsonTest, ANumberInQuotesIsACategoryWithANote) {
  EXPECT_THAT(Import(R"({"row":{"zip":"01234"}})"), Says(R"(column "zip" is nominal)"));
  EXPECT_THAT(Points(), ElementsAre(Says(R"({"zip":"01234"})")));
}

TEST_F(JsonTest, APointTooLargeForARequestIsRefusedBeforeAnyIsSent) {
  std::string tokens;
  for (int i = 0; i < 17'000; ++i) tokens += ",\"" + std::to_string(i) + std::string(250, 'x') + '"';
  EXPECT_THAT(ImportError("{\"tokens\":[]}\n{\"tokens\":[\"a\"" + tokens + "]}"), Says("line 2", "over the limit"));
}

}  // namespace
}  // namespace knn::testing
