// Sparse vectors from SVMlight files.
#include "tests/client/cli.h"

namespace knn::testing {
namespace {

using ::testing::ElementsAre;
using SvmlightTest = CliTest;

const Words kFormat = {"--format", "svmlight"};

TEST_F(SvmlightTest, EveryFormOfAFileGivesTheSamePoints) {
  for (const char* content : {
           "1 0:0.5 7:2\n-1 3:1\n",
           "\xef\xbb\xbf+1 0:0.5 7:2\r\n-1.0 3:1",
           "# made by hand\n\n1.0\t7:2e0  0:.5 # first\n  \n-1e0 3:+1 4:0 #\n",
       }) {
    Import(content, kFormat);
    EXPECT_THAT(Points(),
                ElementsAre(R"({"id":"000000000000","sparse":{"indices":[0,7],"values":[0.5,2]},"label":"1"})",
                            R"({"id":"000000000001","sparse":{"indices":[3],"values":[1]},"label":"-1"})"))
        << content;
    Knn({"drop", "c"});
  }
}

TEST_F(SvmlightTest, ALineMayLackItsLabelOrItsEntries) {
  Knn({"import", "c", File("a.LibSVM", "4294967295:1\n100000.0\n")});
  EXPECT_THAT(Points(), ElementsAre(R"({"id":"000000000000","sparse":{"indices":[4294967295],"values":[1]}})",
                                    R"({"id":"000000000001","sparse":{"indices":[],"values":[]},"label":"100000"})"));
}

TEST_F(SvmlightTest, ClassesMatchHoweverTheirNumbersAreWritten) {
  Knn({"import", "c", File("train.svm", "+1 1:1\n-1 2:1\n"), "--k", "1"});
  const Outcome outcome = Knn({"classify", "c", "-", "--format", "svmlight"}, "1.0 1:3\n2:5\n1 1:1 2:9\n");
  EXPECT_EQ(outcome.out, "query,prediction,probability,tied\n0,1,1,false\n1,-1,1,false\n2,-1,1,false\n");
  EXPECT_THAT(outcome.err, Says("accuracy 0.5000 (1 of 2)"));
}

TEST_F(SvmlightTest, TheFirstFieldIsATargetOnRequestAndInLaterFiles) {
  Knn({"import", "c", File("a.svm", "1.5 1:1\n"), "--target", "price", "--metric", "euclidean"});
  Knn({"import", "c", File("b.svm", "4.5 1:2\n")});
  EXPECT_THAT(Points(), ElementsAre(Says(R"(]},"targets":[1.5]})"), Says(R"(]},"targets":[4.5]})")));
  const Outcome outcome = Knn({"regress", "c", File("q.svm", "5 1:9\n"), "--k", "2"});
  EXPECT_EQ(outcome.out, "query,prediction\n0,3\n");
  EXPECT_THAT(outcome.err, Says("RMSE 2 "));
  EXPECT_THAT(Error({"import", "c", File("c.svm", "1 1:1\n"), "--target", "cost"}), Says("contradicts", "price"));
}

TEST_F(SvmlightTest, AQidIsAnAttribute) {
  Import("1 qid:1 1:3 2:4\n2 qid:2 1:6 2:8\n", {"--format", "libsvm", "--metric", "euclidean"});
  EXPECT_EQ(Knn({"search", "c", "--query", "1:3, 2:4", "--where", "qid=2"}).out,
            "query,rank,id,distance\n0,1,000000000001,5\n");
}

TEST_F(SvmlightTest, ABadLineIsNamedAndNothingIsStored) {
  const auto error = [&](const std::string& line) { return ImportError("1 1:1\n\n" + line, kFormat); };
  EXPECT_THAT(error("1 2:1 5:1 2:3"), Says("line 3", "index 2 is given twice"));
  EXPECT_THAT(error("1 -2:1"), Says("line 3", "\"-2\""));
  EXPECT_THAT(error("1 4294967296:1"), Says("line 3", "\"4294967296\""));
  EXPECT_THAT(error("1 2:1,5"), Says("line 3", "\"2:1,5\""));
  EXPECT_THAT(error("1 2:nan"), Says("line 3", "\"2:nan\""));
  EXPECT_THAT(error("1 2:1e39"), Says("line 3", "float32"));
  EXPECT_THAT(error("1 2:1 3"), Says("line 3", "\"3\""));
  EXPECT_THAT(error("1,2 2:1"), Says("line 3", "\"1,2\"", "one number"));
  EXPECT_THAT(error("1 qid:x 2:1"), Says("line 3", "qid"));
  EXPECT_THAT(ImportError("# nothing\n", kFormat), Says("no rows"));
  EXPECT_THAT(Error({"describe", "c"}), Says("\"c\""));
}

TEST_F(SvmlightTest, AFileIsNeverReadAsAnotherFormatOrKind) {
  EXPECT_THAT(ImportError("# a1a\n+1 3:1 11:1\n-1 5:1\n"), Says("--format svmlight"));
  EXPECT_THAT(ImportError("1 3:1\n", {"--format", "arff"}), Says("\"arff\"", "csv, jsonl, svmlight"));
  Knn({"create", "c", "--sparse", "--dimensions", "4"});
  EXPECT_THAT(ImportError("1 3:1\n1 4:1\n", kFormat), Says("line 2", "4 dimensions"));
  EXPECT_THAT(ImportError("x,y\n1,2\n"), Says("is CSV", "sparse vectors"));
  Knn({"create", "dense", "--dimensions", "4"});
  EXPECT_THAT(Error({"search", "dense", File("q.svm", "1 3:1\n")}), Says("is SVMlight", "vectors of 4 dimensions"));
}

}  // namespace
}  // namespace knn::testing
