// The flags of the graph index, what is said about it, and its cache on a real disk.
#include <filesystem>
#include <random>
#include <thread>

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
  // An index that is built anew is cached under another name.
  const auto cached = [&] {
    std::vector<std::filesystem::path> files;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(server().data_dir())) {
      if (entry.path().extension() == ".cache" && entry.file_size() > 3000 * 64) files.push_back(entry.path());
    }
    return files;
  };
  // That needs no stop.
  while (cached().empty()) std::this_thread::sleep_for(std::chrono::milliseconds(10));
  server().Stop();
  const std::vector<std::filesystem::path> first = cached();
  server().Restart();
  EXPECT_EQ(Knn(search).out, before);
  server().Stop();
  EXPECT_EQ(cached(), first);

  std::filesystem::resize_file(first.at(0), std::filesystem::file_size(first.at(0)) - 1);
  server().Restart();
  EXPECT_EQ(Knn(search).out, before);
  server().Stop();
  EXPECT_THAT(cached(), ::testing::ElementsAre(::testing::Ne(first[0])));
}

}  // namespace
}  // namespace knn::testing
