// Bits, strings, sparse vectors and tokens, their metrics, and stored points as queries.
#include "tests/client/cli.h"

namespace knn::testing {
namespace {

using ::testing::ElementsAre;

class KindsTest : public CliTest {
 protected:
  // Each hit's id and distance, as in "a,0 b,1".
  std::string Hits(Words flags) const {
    flags.insert(flags.begin(), {"search", "c"});
    const Words lines = Split(Knn(flags).out, '\n');
    std::string hits;
    for (size_t i = 1; i < lines.size(); ++i) {
      const Words cells = Split(lines[i], ',');
      hits += (i == 1 ? "" : " ") + cells[2] + "," + cells[3];
    }
    return hits;
  }

  // Imports the points a and b, with these values under one key.
  void ImportPair(const std::string& key, const std::string& a, const std::string& b, const Words& flags = {}) const {
    Import(R"({"id":"a",")" + key + "\":" + a + "}\n" + R"({"id":"b",")" + key + "\":" + b + "}\n", flags);
  }
};

TEST_F(KindsTest, AnArrayBecomesBitsUnderHammingOrJaccard) {
  const std::string booleans =
      Npy("|b1", "2, 9", Bytes<uint8_t>({1, 1, 0, 0, 0, 0, 0, 0, 1, 0, 1, 1, 0, 0, 0, 0, 0, 0}));
  Import(booleans, {"--metric", "jaccard", "--ids", File("ids", "a\nb\n")});
  Import(Npy("<f8", "9,", Bytes<double>({0, 0, 0, 0, 0, 0, 0, 1, 0})), {"--ids", File("more", "c\n")});
  EXPECT_THAT(Points(), ElementsAre(Says("\"110000001\""), Says("\"011000000\""), Says("\"000000010\"")));
  EXPECT_EQ(Hits({File("q", booleans), "--k", "2"}), "a,0 b,0.75 b,0 a,0.75");
  EXPECT_THAT(ImportError(Npy("<i4", "1, 9", Bytes<int32_t>({0, 0, 0, 2, 0, 0, 0, 0, 0}))),
              Says("row 0", "\"x3\"", "2 is not a bit"));
}

TEST_F(KindsTest, ATableStaysATableUnderHamming) {
  Import("id,coat,legs\na,long,4\nb,short,2\n", {"--metric", "hamming"});
  EXPECT_EQ(Hits({"--query", "long,3"}), "a,1 b,2");
}

TEST_F(KindsTest, ATableUnderJaccardIsCheckedBeforeItIsCreated) {
  EXPECT_THAT(ImportError("p,q\n1,0\n1,2\n", {"--metric", "jaccard"}), Says("line 3", "\"q\"", "0 or 1"));
  Import("id,p,q\na,1,0\nb,1,1\n", {"--metric", "jaccard"});
  EXPECT_EQ(Hits({"--query", "0,1"}), "b,0.5 a,1");
}

TEST_F(KindsTest, BitsAreTypedAsCharactersOrCells) {
  ImportPair("bits", R"("0110")", R"("1111")");
  EXPECT_EQ(Hits({"--query", "0010"}), "a,1 b,3");
  EXPECT_EQ(Hits({"--query", "0,0,1,0"}), "a,1 b,3");
  EXPECT_EQ(Hits({File("q", "p,q,r,s\n0,0,1,0\n")}), "a,1 b,3");
  EXPECT_THAT(Error({"search", "c", "--query", "001"}), Says("--query", "3 bits, not 4"));
}

TEST_F(KindsTest, AStringIsTypedAsItIs) {
  ImportPair("text", R"("é, T")", R"("ACGT")");
  EXPECT_EQ(Hits({"--query", "é, A"}), "a,1 b,4");
  EXPECT_THAT(Error({"search", "c", "--query", "AC\xe9T"}), Says("--query", "UTF-8"));
  EXPECT_THAT(Error({"search", "c", File("q", Npy("<f4", "1,", Bytes<float>({1})))}), Says("strings of 4 characters"));
}

TEST_F(KindsTest, TokensAreTypedBetweenCommas) {
  ImportPair("tokens", R"(["x","y, z"])", "[]");
  EXPECT_EQ(Hits({"--query", R"(w, x,"y, z",v)"}), "a,0.5 b,1");
  EXPECT_EQ(Hits({"--query", ","}), "b,0 a,1");
}

TEST_F(KindsTest, ARadiusMayBeNegativeUnderDot) {
  ImportPair("sparse", R"({"1":2,"5":1})", R"({"5":3})", {"--metric", "dot"});
  EXPECT_EQ(Hits({"--query", "1:2 5:1"}), "a,-5 b,-3");
  EXPECT_EQ(Hits({"--query", "1:2,5:1", "--radius", "-3.5"}), "a,-5");
  EXPECT_THAT(Error({"search", "c", "--query", "1,2"}), Says("--query", "3:0.5"));
}

TEST_F(KindsTest, CreatesEachKind) {
  Knn({"create", "b", "--bits", "12"});
  Knn({"create", "s", "--sparse", "--dimensions", "1000000"});
  Knn({"create", "t", "--text", "4"});
  Knn({"create", "w", "--tokens"});
  EXPECT_THAT(Split(Knn({"list"}).out, '\n'),
              ElementsAre(Says("features"), Says("vectors of 12 bits"), Says("sparse vectors of 1000000 dimensions"),
                          Says("strings of 4 characters"), Says("sets of tokens")));
  EXPECT_THAT(Knn({"describe", "b"}).out, Says("hamming", "x0 to x11"));
  EXPECT_THAT(Knn({"describe", "w"}).out, Says("sets of tokens", "jaccard"));
  EXPECT_THAT(Error({"create", "x", "--bits", "8", "--tokens"}), Says("one kind"));
  EXPECT_THAT(Error({"create", "x", "--bits", "8", "--feature-weight", "x0=2"}), Says("--feature-weight", "8 bits"));
}

TEST_F(KindsTest, AStoredPointIsAQueryAndIsLeftOut) {
  Import("id,x,kind,y\na,0,p,10\nb,1,q,20\nc,5,r,30\n",
         {"--label", "kind", "--target", "y", "--scale", "none", "--k", "1"});
  EXPECT_EQ(Hits({"--id", "c", "--id", "a"}), "b,4 b,1");
  EXPECT_EQ(Knn({"classify", "c", "--ids", "-"}, "b\r\nc\r\n\r\n").out,
            "query,prediction,probability,tied\n0,p,1,false\n1,q,1,false\n");
  EXPECT_EQ(Knn({"regress", "c", "--ids", File("ids", Npy("|S1", "1,", "b")), "--k", "2"}).out,
            "query,prediction\n0,20\n");
  EXPECT_THAT(Error({"search", "c", "--id", "absent"}), Says("absent"));
  EXPECT_THAT(Error({"search", "c", "--ids", "-"}, "a\n\nb\n"), Says("line 2"));
  EXPECT_THAT(Error({"search", "c", "--id", "a", "--query", "1"}), Says("either"));
}

}  // namespace
}  // namespace knn::testing
