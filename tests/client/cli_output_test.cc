// The forms of knn's rows, the columns that it carries through, and completion.
#include "tests/client/cli.h"

namespace knn::testing {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::IsSupersetOf;
using ::testing::Not;

class OutputTest : public CliTest {
 protected:
  void SetUp() override {
    Import("id,x,kind,y\n猫猫,0,=p,10\ne\u0301,1,q,20\n\x1b[2J,5,q,30\n",
           {"--label", "kind", "--target", "y", "--scale", "none", "--k", "1"});
  }

  // What a terminal gets of a command's standard output.
  Words OnTerminal(const std::string& words) {
    const std::string command = "\"$KNN\" " + words + " 2>/dev/null";
    Outcome outcome = RunProgram({{"script", "--quiet", "--return", "--command", command, "/dev/null"},
                                  {{"KNN", KNN_PATH}, {"KNN_SERVER", server().address()}, {"SHELL", "/bin/sh"}}});
    EXPECT_EQ(outcome.exit_code, 0) << outcome.err;
    std::erase(outcome.out, '\r');
    return Split(outcome.out, '\n');
  }
};

TEST_F(OutputTest, ATerminalGetsAlignedColumnsAndNoControlCharacter) {
  EXPECT_THAT(OnTerminal("search c -q 0 --k 3"), ElementsAre("query  rank  id       distance",  //
                                                             "0      1     猫猫     0",         //
                                                             "0      2     e\u0301        1",   //
                                                             "0      3     \\x1b[2J  5"));
  EXPECT_THAT(OnTerminal("classify c -q 0"), ElementsAre(Says("prediction"), "0      =p          1            false"));
  EXPECT_THAT(OnTerminal("search c -q 5 --csv"), ElementsAre("query,rank,id,distance", "0,1,\\x1b[2J,0"));
  EXPECT_THAT(OnTerminal("search c -q 5 --json"), ElementsAre(R"({"query":0,"rank":1,"id":"\u001b[2J","distance":0})"));
  EXPECT_THAT(OnTerminal("list"), ElementsAre(Says("name  points"), Says("c     3 ")));
}

TEST_F(OutputTest, ATerminalGetsEveryRowOfALongTable) {
  std::string queries = "x\n";
  for (int i = 0; i < 2'500; ++i) queries += "1\n";
  const Words lines = OnTerminal("regress c " + File("q", queries));
  ASSERT_EQ(lines.size(), 2'501);
  EXPECT_EQ(lines.back(), "2499   20");
}

TEST_F(OutputTest, JsonHasTypesAndNulls) {
  const std::string queries = "x\n0\n90\n";
  EXPECT_THAT(Split(Knn({"classify", "c", "-", "--json", "--radius", "0.5", "--probabilities"}, queries).out, '\n'),
              ElementsAre(R"({"query":0,"prediction":"=p","probability":1,"tied":false,"probabilities":{"=p":1}})",
                          R"({"query":1,"prediction":null,"probability":null,"tied":false,"probabilities":{}})"));
  EXPECT_EQ(Knn({"regress", "c", "-", "--json", "--radius", "0.5"}, queries).out,
            "{\"query\":0,\"prediction\":10}\n{\"query\":1,\"prediction\":null}\n");
  EXPECT_THAT(Knn({"list", "--json"}).out, Says(R"({"name":"c","points":3,)", R"("frozen":false)"));
  EXPECT_THAT(Error({"list", "--json", "--csv"}), Says("either"));
}

TEST_F(OutputTest, KeptColumnsGoWithEachAnswer) {
  const std::string queries = "ID;x;note\n007;0,2;\"=a,\nb\"\nfar;90;\nlast;1;c\n";
  EXPECT_EQ(Knn({"classify", "c", "-", "--keep", "note", "--keep", "x"}, queries).out,
            "query,note,x,prediction,probability,tied\n0,\"'=a,\nb\",\"0,2\",'=p,1,false\n1,,90,q,1,false\n"
            "2,c,1,q,1,false\n");
  EXPECT_EQ(Knn({"search", "c", "-", "--keep", "id", "--radius", "0.5"}, queries).out,
            "query,query_id,rank,id,distance\n0,007,1,猫猫,0.2\n2,last,1,e\u0301,0\n");
  EXPECT_EQ(Knn({"regress", "c", "-", "--keep", "n", "--keep", "x"}, R"({"n":"a","row":{"x":1}})").out,
            "query,n,x,prediction\n0,a,1,20\n");
  EXPECT_THAT(Error({"search", "c", "-", "--keep", "absent"}, queries), Says("no column \"absent\""));
  EXPECT_THAT(Error({"search", "c", "-", "--keep", "absent"}, R"({"row":{"x":1}})"), Says("line 1", "\"absent\""));
  EXPECT_THAT(Error({"search", "c", "-q", "1", "--keep", "x"}), Says("--keep", "file"));

  Knn({"import", "v", "-"}, R"({"vector":[1,2],"label":"l"})");
  EXPECT_THAT(Knn({"classify", "v", "-", "--keep", "name"}, "a,name,b\n1,al,2\n").out, Says("0,al,l,"));
  EXPECT_THAT(Knn({"classify", "v", "-", "--keep", "b"}, "a,b\n1,2\n").out, Says("0,2,l,"));
}

TEST_F(OutputTest, KeptColumnsStayInStepAcrossBatches) {
  std::string queries = "n,x\n";
  std::string expected = "query,n,rank,id,distance\n";
  for (int i = 0; i < 9'000; ++i) {
    const std::string n = std::to_string(i);
    const bool is_near = i % 3 == 0 && (i < 2'000 || i > 7'000);
    queries.append(n).append(is_near ? ",0\n" : ",90\n");
    if (is_near) expected.append(n).append(",").append(n).append(",1,猫猫,0\n");
  }
  EXPECT_EQ(Knn({"search", "c", "-", "--keep", "n", "--radius", "0.5"}, queries).out, expected);
}

// What bash offers for the last of the words after "knn".
Words Complete(const Words& typed) {
  Words command = {"bash", "-c", R"sh(source <("$0" completion); COMP_WORDS=(knn "$@"); COMP_CWORD=$#
                                      compopt() { echo files; }
                                      _knn; for word in "${COMPREPLY[@]}"; do echo "$word"; done)sh",
                   KNN_PATH};
  command.insert(command.end(), typed.begin(), typed.end());
  const Outcome outcome = RunProgram({command});
  EXPECT_EQ(outcome.err, "");
  return Split(outcome.out, '\n');
}

TEST(CompletionTest, OffersCommandsFlagsChoicesAndFiles) {
  EXPECT_THAT(Complete({""}), IsSupersetOf({"import", "tune", "completion"}));
  EXPECT_THAT(Complete({"--server", "host", ":", "1", "cla"}), ElementsAre("classify"));
  EXPECT_THAT(Complete({"import", "list", "--no"}), ElementsAre("--nominal", "--no-header"));
  EXPECT_THAT(Complete({"search", "--"}), ::testing::AllOf(Contains("--keep"), Not(Contains("--metric"))));
  EXPECT_THAT(Complete({"import", "c", "--metric", "m"}),
              ::testing::UnorderedElementsAre("manhattan", "minkowski", "mahalanobis"));
  EXPECT_THAT(Complete({"alter", "c", "--index", "=", "kd"}), ElementsAre("kd-tree"));
  EXPECT_THAT(Complete({"import", "c", "--dry-run", "tr"}), ElementsAre("files"));
  EXPECT_THAT(Complete({"list", "--tls-ca", ""}), ElementsAre("files"));
  EXPECT_THAT(Complete({"import", "c", "--label", ""}), IsEmpty());
  EXPECT_THAT(Complete({"cluster", ""}), ElementsAre("move", "remove"));
  EXPECT_THAT(Complete({"cluster", "--server", "a", "move", "c", "2", "--f"}), ElementsAre("--from"));
  EXPECT_THAT(Complete({"cluster", "remove", ""}), IsEmpty());
}

}  // namespace
}  // namespace knn::testing
