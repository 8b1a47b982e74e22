// The roles and types of columns, ids, later files, resuming, and the commands on points and collections.
#include "tests/client/cli.h"
#include "tests/client/lossy_relay.h"

namespace knn::testing {
namespace {

using ::testing::ContainsRegex;
using ::testing::ElementsAre;
using ImportTest = CliTest;

// A header, then `count` rows of a prefix and the row's number.
std::string Numbered(std::string text, int count, const std::string& prefix) {
  for (int i = 0; i < count; ++i) text.append(prefix).append(std::to_string(i)).append("\n");
  return text;
}

TEST_F(ImportTest, GivesEachColumnItsTypeAndRole) {
  const std::string said = Import(
      ",ID,mass,coat,size,kind,price,w,serial,zip,tame,junk\n"
      "0,a,1.5,NA,small,cat,10,2,9007199254740993,007,TRUE,x\n"
      "1,b,,long,large,,,,,120,false,y\n",
      {"--label", "kind", "--target", "price", "--ordinal", "size=small,large", "--point-weight", "w", "--attribute",
       "serial", "--attribute", "zip", "--attribute", "tame", "--ignore", "junk"});
  EXPECT_THAT(said, ContainsRegex("coat +nominal +feature"));
  EXPECT_THAT(said, Says("ordinal (small < large)", "2 rows inserted, 0 replaced"));
  EXPECT_THAT(
      Points(),
      ElementsAre(R"({"id":"a","row":{"mass":1.5,"coat":null,"size":"small"},"label":"cat","targets":[10],"weight":2,)"
                  R"("attributes":{"serial":9007199254740993,"tame":true,"zip":"007"}})",
                  R"({"id":"b","row":{"mass":null,"coat":"long","size":"large"},)"
                  R"("attributes":{"tame":false,"zip":"120"}})"));
}

TEST_F(ImportTest, TextThatNamesRowsIsAnAttributeFromFiftyRowsUp) {
  EXPECT_THAT(Import(Numbered("x,name\n", 49, "1,n")), ContainsRegex("name +nominal +feature"));
  Knn({"drop", "c"});
  EXPECT_THAT(Import(Numbered("x,name\n", 50, "1,n")), ContainsRegex("name +text +attribute"));
}

TEST_F(ImportTest, AStrayWordAmongNumbersIsAnErrorUntilItIsExplained) {
  const std::string file = "x,y\n1,2\n3,?\n5,6\n";
  EXPECT_THAT(ImportError(file), Says("line 3", "column \"y\"", "--na '?'"));
  EXPECT_EQ(Knn({"list"}).out, "name,points,index,state,features,frozen,aliases,index_reason\n");
  Import(file, {"--na", "?"});
  Import(file);
  EXPECT_THAT(Points().at(4), Says(R"("y":null)"));
}

TEST_F(ImportTest, ABadLastRowKeepsAllTheOthersOut) {
  Import("x\n1\n");
  EXPECT_THAT(ImportError(Numbered("x\n", 60'000, "") + "1e200\n"), Says("line 60002", "1e+200"));
  EXPECT_EQ(PointCount(), 1);
}

TEST_F(ImportTest, NamesTheCellThatBreaksALimit) {
  EXPECT_THAT(ImportError(Numbered("x\n", 1'001, "c"), {"--nominal", "x"}), Says("line 1002", "1000 categories"));
  EXPECT_THAT(ImportError("x,y\n1," + std::string(257, 'a'), {"--label", "y"}), Says("line 2", "257 bytes"));
  EXPECT_THAT(ImportError("x,w\n1,-1\n", {"--point-weight", "w"}), Says("line 2", "negative"));
  EXPECT_THAT(ImportError("x\nhuge\n", {"--ordinal", "x=low,high"}), Says("line 2", "\"huge\"", "low, high"));
  EXPECT_THAT(ImportError("x,a,b\n1,2,\n", {"--target", "a", "--target", "b"}), Says("line 2", "column \"b\""));
}

TEST_F(ImportTest, TheCheckOfAttributesAgreesWithTheServerToTheByte) {
  // The name "a" and the tags and lengths around it and its text take 15 bytes.
  const std::string largest = "x,a\n1," + std::string(65'536 - 15, 'z');
  EXPECT_THAT(ImportError(largest + "z", {"--attribute", "a"}), Says("line 2", "65536 bytes"));
  EXPECT_THAT(Import(largest, {"--attribute", "a"}), Says("1 row inserted"));
}

TEST_F(ImportTest, ARepeatedIdNamesBothLines) {
  EXPECT_THAT(ImportError("id,x\na,1\nb,2\na,3\n"), Says("line 4", "line 2", "--attribute id", "--id"));
}

TEST_F(ImportTest, AStoredIdIsReplacedOnlyOnRequest) {
  Import("id,x\n1,10\n");
  const std::string again = "id,x\n2,20\n1,30\n";
  EXPECT_THAT(ImportError(again), Says("line 3", "--id id", "--attribute id"));
  EXPECT_EQ(PointCount(), 1);
  EXPECT_THAT(Import(again, {"--id", "id"}), Says("1 row inserted, 1 replaced"));
  EXPECT_THAT(Import(again, {"--attribute", "id"}), Says("2 rows inserted, 0 replaced"));
}

TEST_F(ImportTest, AFlagThatContradictsTheCollectionNamesBothAndAddsNothing) {
  const std::string file = "x,size,kind,other\n1,s,a,b\n";
  const Words first = {"--metric", "euclidean", "--label", "kind", "--ordinal",        "size=s,l",
                       "--ignore", "other",     "--k",     "3",    "--feature-weight", "x=2"};
  Import(file, first);
  EXPECT_THAT(ImportError(file, {"--metric", "cosine"}), Says("cosine", "euclidean"));
  EXPECT_THAT(ImportError(file, {"--scale", "none"}), Says("none", "z-score"));
  EXPECT_THAT(ImportError(file, {"--k", "4"}), Says("--k 4", "has 3"));
  EXPECT_THAT(ImportError(file, {"--feature-weight", "x=1"}), Says("x=1", "has 2"));
  EXPECT_THAT(ImportError(file, {"--ordinal", "size=l,s"}), Says("l < s", "s < l"));
  EXPECT_THAT(ImportError(file, {"--nominal", "x"}), Says("nominal", "numeric"));
  EXPECT_THAT(ImportError(file, {"--label", "x"}), Says("--label x", "feature"));
  EXPECT_EQ(PointCount(), 1);
  Import(file, first);
  EXPECT_EQ(PointCount(), 2);
}

TEST_F(ImportTest, LaterFilesAreReadByTheStoredSchema) {
  Knn({"create", "c", "--numeric", "x", "--nominal", "code", "--label", "kind"});
  Import("KIND,Code,x\na,01,1\n");
  EXPECT_THAT(Points(), ElementsAre(R"({"id":"000000000000","row":{"x":1,"code":"01"},"label":"a"})"));
  EXPECT_THAT(ImportError("kind,x\na,1\n"), Says("no column \"code\""));
  EXPECT_THAT(ImportError("code,x,colour\n1,1,red\n"), Says("--ignore colour"));
}

TEST_F(ImportTest, NotesWhatIsProbablyAMistake) {
  EXPECT_THAT(Import("sex,x\nmale,1\nMale,2\nTotal,3\n"),
              Says("\"Male\" and \"male\"", "line 4 looks like a row of totals"));
}

TEST_F(ImportTest, ThePrintedCommandResumesWithoutDoublingARow) {
  // The reply that is lost is the one to the second batch, after the server has stored it.
  LossyRelay relay(server().address(), "000000025000", LossyRelay::Afterwards::kRefuse);
  const std::string content = Numbered("a,b,c,x\n", 60'000, "p,q,r,");
  const std::string file = File("it's $here.csv", content);
  const Outcome failed = Try(
      {"import", "c", file, "--server", relay.address(), "--attribute", "a", "--attribute", "b", "--attribute", "c"});
  ASSERT_EQ(failed.exit_code, 1);
  ASSERT_THAT(failed.err, Says("stopped after 25000 of 60000 rows"));
  EXPECT_EQ(PointCount(), 50'000);

  relay.Serve();
  const Words lines = Split(failed.err, '\n');
  const Command resume{{"sh", "-c", lines.at(lines.size() - 2)}};
  File("it's $here.csv", content + "p,q,r,1\n");
  EXPECT_THAT(RunProgram(resume).err, Says("the file has changed"));
  File("it's $here.csv", content);
  const Outcome resumed = RunProgram(resume);
  EXPECT_EQ(resumed.exit_code, 0) << resumed.err;
  EXPECT_EQ(PointCount(), 60'000);
  EXPECT_THAT(Knn({"get", "c", "000000059999"}).out, Says(R"("x":59999)"));
}

TEST_F(ImportTest, AnExportReadsBackUnchanged) {
  Import("id,x,note,kind,y,w,n,f\n\"a\"\"\n\x1b\",0.1,猫,=1,-0,0,5,2.0\nb,NA,,,,,,1e30\n",
         {"--label", "kind", "--target", "y", "--point-weight", "w", "--attribute", "n", "--attribute", "f", "--metric",
          "manhattan", "--sigma", "0.5", "--feature-weight", "x=0"});
  Knn({"import", "v", File("v.npy", Npy("<f4", "1, 4", Bytes<float>({0.1F, -0.0F, 7.038531e-26F, 3e38F})))});
  for (const std::string name : {"c", "v"}) {
    const std::string exported = Knn({"export", name}).out;
    Knn({"import", name + "-copy", "-"}, exported);
    EXPECT_EQ(Knn({"export", name + "-copy"}).out, exported);
    EXPECT_THAT(Error({"import", name, "-"}, exported), Says("line 2", "already in"));
    EXPECT_THAT(Error({"import", "cut", "-"}, exported.substr(0, exported.size() - 3)),
                Says("not a whole JSON object"));
  }
  EXPECT_THAT(Points().at(0), Says(R"("id":"a\"\u000a\u001b")", R"("targets":[-0.0])", R"({"f":2.0,"n":5})"));
}

TEST_F(ImportTest, GetsAndDeletesExactlyTheIdsGiven) {
  Import("id,x\na,1\nb,2\n\"[a,b]\",3\n-c,4\nlist,5\n");
  EXPECT_EQ(Knn({"get", "c", "b"}).out, "{\"id\":\"b\",\"row\":{\"x\":2}}\n");
  EXPECT_THAT(Error({"get", "c", "z"}), Says("\"z\""));
  EXPECT_THAT(Error({"delete", "c"}), Says("--all"));
  EXPECT_THAT(Knn({"delete", "c", "[a,b]", "list"}).err, Says("deleted 2 points"));
  EXPECT_THAT(Knn({"delete", "c", "--", "-c"}).err, Says("deleted 1 point"));
  EXPECT_THAT(Points(), ElementsAre(Says("\"a\""), Says("\"b\"")));
  Knn({"delete", "c", "--all"});
  EXPECT_EQ(PointCount(), 0);
}

TEST_F(ImportTest, DescribesAndListsACollection) {
  Knn({"create", "c", "--dimensions", "3", "--metric", "cosine", "--index", "flat", "--weights", "inverse-square"});
  EXPECT_THAT(Knn({"describe", "c"}).out, Says("cosine", "inverse-square", "x0 to x2"));
  EXPECT_EQ(Knn({"list"}).out,
            "name,points,index,state,features,frozen,aliases,index_reason\nc,0,flat,settled,vectors of 3 "
            "dimensions,false,,\n");
  EXPECT_THAT(Error({"create", "d", "--dimensions", "3", "--metric", "l2"}), Says("\"l2\"", "euclidean, manhattan"));
}

TEST_F(ImportTest, AServerThatIsDownIsNamed) {
  server().Kill();
  EXPECT_THAT(Error({"list"}), Says("cannot reach knnd at " + server().address()));
}

TEST_F(ImportTest, AProxyInTheEnvironmentIsNotUsed) {
  const std::string proxy = "http://" + server().metrics_address();
  const Command list{{KNN_PATH, "--server", server().address(), "list"},
                     {{"grpc_proxy", proxy}, {"no_grpc_proxy", ""}, {"no_proxy", ""}}};
  EXPECT_EQ(RunProgram(list).exit_code, 0);
}

}  // namespace
}  // namespace knn::testing
