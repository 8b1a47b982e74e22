// alter, alias and update.
#include "tests/client/cli.h"

namespace knn::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::Not;
using ChangeTest = CliTest;

constexpr const char* kHeader = "query,rank,id,distance\n";

TEST_F(ChangeTest, AlterChangesOnlyWhatItNames) {
  Import("id,x,y\na,3,4\nb,30,40\n", {"--scale", "none", "--k", "1"});
  const auto nearest = [&] { return Knn({"search", "c", "--query", "0,0"}).out; };
  EXPECT_EQ(nearest(), std::string(kHeader) + "0,1,a,5\n");
  EXPECT_THAT(Knn({"alter", "c", "--metric", "minkowski", "--p", "1"}).err, Says("p = 1, and was euclidean"));
  EXPECT_EQ(nearest(), std::string(kHeader) + "0,1,a,7\n");
  Knn({"alter", "c", "--feature-weight", "X=2"});
  Knn({"alter", "c", "--feature-weight", "y=3", "--k", "2", "--index", "kd-tree", "--weights", "inverse"});
  EXPECT_EQ(nearest(), std::string(kHeader) + "0,1,a,18\n0,2,b,180\n");
  Knn({"alter", "c", "--p", "inf"});
  EXPECT_EQ(nearest(), std::string(kHeader) + "0,1,a,12\n0,2,b,120\n");
  EXPECT_THAT(Knn({"describe", "c"}).out, Says("kd-tree", "inverse", "weight 2"));
  EXPECT_THAT(Error({"alter", "c"}), Says("a setting"));
  EXPECT_THAT(Error({"alter", "c", "--metric", "dot", "--weights", "uniform"}), Says("dot"));
}

TEST_F(ChangeTest, AlterKeepsTheOtherWeightsOfAVector) {
  Import(R"({"id":"a","vector":[1,1]})", {"--metric", "manhattan", "--feature-weight", "x0=2"});
  Knn({"alter", "c", "--feature-weight", "x1=5"});
  EXPECT_EQ(Knn({"search", "c", "--query", "0,0"}).out, std::string(kHeader) + "0,1,a,7\n");
}

TEST_F(ChangeTest, AFrozenFitIgnoresLaterPoints) {
  Import("id,x\na,0\nb,2\n", {"--k", "1"});
  Knn({"alter", "c", "--scale", "min-max", "--freeze"});
  Import("id,x\nc,8\n");
  EXPECT_EQ(Knn({"search", "c", "--id", "a"}).out, std::string(kHeader) + "0,1,b,1\n");
  EXPECT_THAT(Knn({"describe", "c"}).out, Says("on 2 points, frozen"));
  EXPECT_THAT(Knn({"describe", "c", "--json"}).out, Says(R"("frozen":true)"));
  Knn({"alter", "c", "--unfreeze"});
  EXPECT_EQ(Knn({"search", "c", "--id", "a"}).out, std::string(kHeader) + "0,1,b,0.25\n");
  EXPECT_THAT(Knn({"describe", "c"}).out, Not(Says("frozen")));
}

TEST_F(ChangeTest, DescribeSaysWhyAutoChoseItsIndex) {
  Import("x\n1\n2\n");
  EXPECT_THAT(Knn({"describe", "c"}).out, Says("\nreason "));
  EXPECT_THAT(Knn({"describe", "c", "--json"}).out, ::testing::ContainsRegex(R"("index_reason":"[^"])"));
}

TEST_F(ChangeTest, AnAliasIsSetUsedMovedAndDeleted) {
  Import("id,x\na,1\n");
  Knn({"alias", "live", "c"});
  Knn({"import", "live", "-"}, "id,x\nb,2\n");
  EXPECT_EQ(PointCount(), 2);
  EXPECT_THAT(Knn({"list"}).out, Says("rows of 1 column,false,live,"));
  EXPECT_THAT(Knn({"describe", "live", "--json"}).out, Says(R"("name":"c","aliases":["live"])"));
  EXPECT_THAT(Error({"drop", "live"}), Says("alias"));

  Knn({"import", "next", "-"}, "id,x\nz,1\n");
  Knn({"alias", "live", "next"});
  EXPECT_THAT(Knn({"get", "live", "z"}).out, Says(R"("id":"z")"));
  EXPECT_THAT(Knn({"describe", "next"}).out, Says("aliases", "live"));
  EXPECT_THAT(Error({"alias", "live"}), Says("--delete"));
  Knn({"alias", "live", "--delete"});
  EXPECT_THAT(Error({"describe", "live"}), Says("live"));
}

TEST_F(ChangeTest, UpdateChangesOnlyWhatItNames) {
  Import("id,x,kind,y,code\na,1,p,10,x1\nb,2,q,20,x2\n", {"--label", "kind", "--target", "y", "--attribute", "code"});
  EXPECT_THAT(Knn({"update", "c", "a", "b", "a", "--point-weight", "2"}).err, Says("updated 2 points"));
  Knn({"update", "c", "a", "--label", "r", "--target", "-1.5", "--attribute", "Code=007", "--attribute", "n=7",
       "--attribute", "zip=\"01\""});
  Knn({"update", "c", "b", "--remove-label", "--remove-targets", "--remove-attribute", "code"});
  EXPECT_THAT(Error({"update", "c", "a", "absent", "--label", "s"}), Says("absent"));
  EXPECT_THAT(Points(), ElementsAre(R"({"id":"a","row":{"x":1},"label":"r","targets":[-1.5],"weight":2,)"
                                    R"("attributes":{"code":"007","n":7,"zip":"01"}})",
                                    R"({"id":"b","row":{"x":2},"weight":2})"));
  EXPECT_THAT(Error({"update", "c", "a"}), Says("something to change"));
  EXPECT_THAT(Error({"update", "c", "a", "--attribute", "x=3"}), Says("is a feature"));
  EXPECT_THAT(Error({"update", "c", "a", "--target", "high"}), Says("--target", "not a number"));
}

}  // namespace
}  // namespace knn::testing
