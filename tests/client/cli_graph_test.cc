// The flags of the graph index, what is said about it, and its cache on a real disk.
#include <filesystem>
#include <random>

#include "tests/client/cli.h"

namespace knn::testing {
namespace {

class GraphFlagsTest : public CliTest {
 protected:
  static std::string Table(int rows, unsigned seed) {
    std::mt19937 random(seed);
    std::string csv = "a,b,c,d\n";
    for (int cell = 1; cell <= 4 * rows; ++cell)
      csv += std::to_string(random() % 100'000) + (cell % 4 == 0 ? "\n" : ",");
    return csv;
  }

  std::string Described() const { return Knn({"describe", "c"}).out; }
};

TEST_F(GraphFlagsTest, EverySettingReachesTheServerAndNeedsTheIndex) {
  Knn({"create", "c", "--dimensions", "3", "--index", "graph"});
  EXPECT_THAT(Described(), Says("graph with recall 0.95, degree 32, build width 128\n"));
  Knn({"alter", "c", "--degree", "9", "--build-width", "70", "--search-width", "40"});
  EXPECT_THAT(Described(), Says("graph with degree 9, build width 70, search width 40\n"));
  Knn({"alter", "c", "--recall", "0.8"});
  EXPECT_THAT(Described(), Says("graph with recall 0.8, degree 9, build width 70\n"));
  EXPECT_THAT(Error({"alter", "c", "--recall", "0.8", "--search-width", "9"}),
              Says("either --recall or --search-width"));
  EXPECT_THAT(Error({"alter", "c", "--degree", "2"}), Says("degree is 2"));
  EXPECT_THAT(Error({"alter", "c", "--tables", "2"}), Says("--tables goes only with --index lsh"));
  for (const std::string flag : {"--degree", "--build-width", "--search-width"}) {
    EXPECT_THAT(Error({"alter", "c", "--index", "lsh", flag, "8"}), Says(flag + " goes only with --index graph"));
  }
}

TEST_F(GraphFlagsTest, SaysWhenItIsNotInUse) {
  EXPECT_THAT(Import(Table(100, 1), {"--index", "graph"}), Says("graph is not in use, so answers are exact"));
}

TEST_F(GraphFlagsTest, ARestartReadsTheGraphAndGivesTheSameAnswers) {
  EXPECT_THAT(Import(Table(3000, 1), {"--index", "graph"}), Says("the measured recall is "));
  EXPECT_THAT(Described(), Says("3000, of which the last build added ", "floats, in 64 bytes", "nodes considered"));
  const Words search = {"search", "c", File("queries.csv", Table(50, 2))};
  const std::string before = Knn(search).out;
  server().Restart();
  EXPECT_THAT(Described(), Says("3000, of which the last build added 0\n"));
  EXPECT_EQ(Knn(search).out, before);

  server().Kill();
  for (const auto& entry : std::filesystem::recursive_directory_iterator(server().data_dir())) {
    if (entry.path().extension() == ".cache") std::filesystem::resize_file(entry.path(), 1000);
  }
  server().Restart();
  EXPECT_THAT(Knn({"describe", "c", "--json"}).out, ::testing::ContainsRegex("added_count\": ?\"?3000"));
}

}  // namespace
}  // namespace knn::testing
