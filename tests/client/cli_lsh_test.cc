// The flags of the lsh index, and what is said about it.
#include <random>

#include "tests/client/cli.h"

namespace knn::testing {
namespace {

using ::testing::ContainsRegex;
using ::testing::Not;

class LshFlagsTest : public CliTest {
 protected:
  static constexpr int kPoints = 6000;

  // A table of uniform points in 8 dimensions, with a label and a target.
  static std::string Table(int rows, unsigned seed) {
    std::mt19937 random(seed);
    std::string csv = "a,b,c,d,e,f,g,h,kind,size\n";
    for (int row = 0; row < rows; ++row) {
      for (int column = 0; column < 8; ++column) csv += std::to_string(random() % 1000) + ",";
      csv += std::to_string(random() % 5) + "," + std::to_string(random() % 100) + "\n";
    }
    return csv;
  }

  std::string ImportPoints(Words flags) const {
    flags.insert(flags.end(), {"--label", "kind", "--target", "size"});
    return Import(Table(kPoints, 1), flags);
  }

  std::string Described() const { return Knn({"describe", "c"}).out; }
};

TEST_F(LshFlagsTest, EverySettingReachesTheServer) {
  Knn({"create", "c", "--dimensions", "3", "--index", "lsh", "--hashes", "4", "--tables", "7", "--width", "2.5",
       "--probes", "3", "--seed", "18446744073709551615"});
  EXPECT_THAT(Described(), Says("lsh with hashes 4, tables 7, width 2.5, probes 3, seed 18446744073709551615\n"));
}

TEST_F(LshFlagsTest, ASettingNeedsTheIndex) {
  Knn({"create", "c", "--dimensions", "3"});
  for (const std::string flag : {"--recall", "--hashes", "--tables", "--width", "--probes", "--seed"}) {
    const auto refusal = Says(flag + " goes only with --index lsh");
    EXPECT_THAT(Error({"create", "d", "--dimensions", "3", "--index", "flat", flag, "1"}), refusal);
    EXPECT_THAT(Error({"alter", "c", flag, "1"}), refusal);
    EXPECT_THAT(ImportError(R"({"vector":[1,2,3]})", {flag, "1"}), refusal);
  }
}

TEST_F(LshFlagsTest, ABadValueNamesItsFlag) {
  const auto error = [&](Words flags) {
    flags.insert(flags.begin(), {"create", "c", "--dimensions", "3", "--index", "lsh"});
    return Error(flags);
  };
  EXPECT_THAT(error({"--recall", "1"}), Says("--recall", "below 1"));
  EXPECT_THAT(error({"--recall", "high"}), Says("--recall", "above 0"));
  EXPECT_THAT(error({"--hashes", "65"}), Says("--hashes", "1 to 64"));
  EXPECT_THAT(error({"--tables", "0"}), Says("--tables", "1 to 512"));
  EXPECT_THAT(error({"--width", "0"}), Says("--width", "to 1e+150"));
  EXPECT_THAT(error({"--probes", "1.5"}), Says("--probes", "whole number"));
  EXPECT_THAT(error({"--seed=-1"}), Says("--seed", "from 0"));
  EXPECT_THAT(error({"--recall", "0.9", "--probes", "2"}), Says("either --recall or --probes"));
}

TEST_F(LshFlagsTest, ALaterImportMayRepeatTheFlagsButNotContradictThem) {
  const std::string rows = "x\n1\n2\n";
  const Words flags = {"--index", "lsh", "--tables", "5", "--seed", "3"};
  Import(rows, flags);
  Import(rows, flags);
  Import(rows, {"--index", "lsh"});
  Import(rows, {"--recall", "0.95"});
  EXPECT_THAT(ImportError(rows, {"--recall", "0.8"}), Says("recall 0.8", "contradicts", "recall 0.95"));
  EXPECT_THAT(ImportError(rows, {"--probes", "2"}), Says("probes 2", "contradicts"));
  EXPECT_THAT(ImportError(rows, {"--seed", "0"}), Says("contradicts", "seed 3"));
  EXPECT_THAT(ImportError(rows, {"--index", "flat"}), Says("--index flat contradicts"));
  EXPECT_EQ(PointCount(), 8);
}

TEST_F(LshFlagsTest, AlterAdjustsTheIndexUnlessItIsNamed) {
  Knn({"create", "c", "--dimensions", "3", "--index", "lsh", "--tables", "5"});
  EXPECT_THAT(Knn({"alter", "c", "--probes", "2"}).err,
              Says("index is lsh with tables 5, probes 2, and was lsh with recall 0.95, tables 5\n"));
  Knn({"alter", "c", "--recall", "0.8"});
  EXPECT_THAT(Described(), Says("lsh with recall 0.8, tables 5\n"));
  Knn({"alter", "c", "--index", "lsh", "--seed", "2"});
  EXPECT_THAT(Described(), Says("lsh with recall 0.95, seed 2\n"));
}

TEST_F(LshFlagsTest, ImportAndAlterNoteTheMeasuredRecall) {
  const auto note = ContainsRegex("note: the measured recall is [01]\\.[0-9]{3} at k = 10");
  EXPECT_THAT(ImportPoints({"--index", "lsh", "--recall", "0.9"}), note);
  // With one wide hash for a key, every table brings nearly every point.
  EXPECT_THAT(Knn({"alter", "c", "--hashes", "1", "--tables", "50", "--width", "100", "--probes", "1"}).err,
              ::testing::AllOf(note, Says("a scan would be faster")));
  EXPECT_THAT(Described(), Says("a scan would be faster"));
  EXPECT_THAT(Knn({"alter", "c", "--index", "auto"}).err, Not(Says("note:")));
  EXPECT_THAT(Described(), Not(Says("recall")));
}

TEST_F(LshFlagsTest, ImportSaysWhenThereAreTooFewPointsToHash) {
  EXPECT_THAT(Import("x\n1\n2\n", {"--index", "lsh"}), Says("note: lsh is not in use"));
}

TEST_F(LshFlagsTest, DescribeShowsTheReport) {
  ImportPoints({"--index", "lsh", "--hashes", "6", "--tables", "9", "--width", "4.5"});
  EXPECT_THAT(Described(), Says("\nmeasured recall ", "Gaussian", "K = 6", "L = 9", " 4.5\n", "\nprobes ", "p1 = 0.",
                                "p2 = 0.", "\nbuckets ", "% of the points", "% of the queries"));
  EXPECT_THAT(Described(), ContainsRegex("p\\^K\\)\\^L\n0 +1\\.000 +1\\.000\n"));
  EXPECT_THAT(Knn({"describe", "c", "--json"}).out,
              Says(R"("measured_recall":)", R"("lsh":{"family":"Gaussian","hashes":6,"tables":9,"width":4.5,)"));
}

TEST_F(LshFlagsTest, AQueryWithARecallOfOneIsExact) {
  ImportPoints({"--index", "lsh", "--recall", "0.3", "--hashes", "6", "--tables", "4"});
  const std::string queries = File("queries.csv", Table(100, 2));
  const Words commands = {"search", "classify", "regress"};
  Words exact;
  for (const std::string& command : commands) {
    exact.push_back(Knn({command, "c", queries, "--recall", "1"}).out);
    EXPECT_NE(Knn({command, "c", queries}).out, exact.back()) << command;
    EXPECT_THAT(Error({command, "c", queries, "--recall", "1.5"}), Says("--recall", "up to 1"));
  }
  Knn({"alter", "c", "--index", "flat"});
  for (size_t i = 0; i < commands.size(); ++i) EXPECT_EQ(Knn({commands[i], "c", queries}).out, exact[i]);
}

}  // namespace
}  // namespace knn::testing
