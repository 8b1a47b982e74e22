// Files of many blocks, which are checked on several threads under a guess at their types.
#include "tests/client/cli.h"

namespace knn::testing {
namespace {

using ::testing::ContainsRegex;
using ::testing::Not;
using LargeFilesTest = CliTest;

// The row `count` times, with any # in it replaced by a number that rises from `first`.
std::string Repeat(const std::string& row, int count, int first = 0) {
  const Words parts = Split(row, '#');
  std::string text;
  for (int i = first; i < first + count; ++i) text += parts.size() == 1 ? row : parts[0] + std::to_string(i) + parts[1];
  return text;
}

TEST_F(LargeFilesTest, TypesComeFromTheWholeOfALargeFile) {
  std::string start = "id,x,late,code\n";
  for (int row = 0; row < 30'000; ++row) start += std::to_string(row) + ",1.5,,7\n";
  EXPECT_THAT(ImportError(start + "z,oops,,7\n"), Says("line 30002", "\"oops\"", "--nominal"));
  EXPECT_THAT(ImportError(start + "z,1e200,,7\n", {"--ignore", "late"}), Says("line 30002", "1e+200"));
  EXPECT_THAT(ImportError(start + "z," + std::string(160, '9') + ",,7\n", {"--ignore", "late"}),
              Says("line 30002", "1e+160"));
  EXPECT_THAT(ImportError(start + "2500,1,,7\n", {"--ignore", "late"}),
              Says("line 30002 repeats the id \"2500\"", "line 2502"));
  EXPECT_THAT(Import(start + "y,1,red,7\nz,1,red,007\n", {"--attribute", "code"}), Says("30002 rows inserted"));
  EXPECT_THAT(Knn({"get", "c", "z"}).out, Says(R"({"x":1,"late":"red"},"attributes":{"code":"007"})"));
}

TEST_F(LargeFilesTest, LateRowsThatFitTheGuessStillDecideTypesAndNotes) {
  const std::string start = "x,t\n" + Repeat("1,name #\n", 30'000);
  EXPECT_THAT(Import(start + Repeat("1,name 0\n", 3'000), {"--dry-run"}), ContainsRegex("t +text +attribute"));
  EXPECT_THAT(ImportError(start + Repeat("1,name 0\n", 4'000)), Says("line 1002", "1000 categories"));
  EXPECT_THAT(ImportError("x,t\n" + Repeat("1,none\n", 60'000) + "1,5\n"), Says("line 2,", "\"none\" is not a number"));

  const std::string gaps = "x;y\n" + Repeat("1.5;\n", 90'000);
  EXPECT_THAT(Import(gaps, {"--dry-run"}), Says("\"y\" has no values"));
  EXPECT_THAT(Import(gaps + "1;2\n", {"--dry-run"}), Not(Says("note")));
  EXPECT_THAT(Import("x;y\n" + Repeat("1.5;2\n", 90'000) + Repeat("1;5.700\n", 90'000), {"--dry-run"}),
              Says("line 90002, column \"y\": the point in 5.700"));
  EXPECT_THAT(Import("x\ty\n" + Repeat("1\t2\n", 200'000) + "1\t2,5\n", {"--dry-run"}), ContainsRegex("y +numeric"));
}

TEST_F(LargeFilesTest, LateLinesOfJsonAddColumnsAndTargets) {
  const std::string start = Repeat("{\"row\":{\"x\":#}}\n", 20'000);
  EXPECT_THAT(Import(start + R"({"row":{"late":"red"}})", {"--dry-run"}), ContainsRegex("late +nominal"));
  EXPECT_THAT(Import(start + R"({"row":{},"targets":[1,2]})", {"--dry-run"}), Says("y1", "20001 rows checked"));
  EXPECT_THAT(ImportError(start + "{\n" + start + "}\n"), Says("line 20001 is not a whole"));
}

TEST_F(LargeFilesTest, TheFirstBadRowIsTheOneNamed) {
  Import("id,x,t\nkept,1,a\n");
  // Each of these rows takes two lines.
  const auto good = [](int count, int first) { return Repeat("#,1,\"two\r\nlines\"\r\n", count, first); };
  const std::vector<std::pair<std::string, std::string>> faults = {
      {"p,1e200,a\n", "1e+200"},     {"7,1,a\n", "repeats the id \"7\""}, {"q,1\n", "2 cells"},
      {"r,1,5\" nail\n", "a quote"}, {"s,1,caf\xe9\n", "--encoding"},     {"kept,1,a\n", "already in"},
  };
  const std::string start = "id,x,t\n" + good(20'000, 0);
  for (const std::string& between : {std::string(), good(10'000, 20'000)}) {
    for (size_t i = 0; i < faults.size(); ++i) {
      std::string file = start;
      for (size_t j = 0; j < faults.size(); ++j)
        file += faults[(i + j) % faults.size()].first + (j == 0 ? between : "");
      EXPECT_THAT(ImportError(file), Says("line 40002", faults[i].second));
    }
  }
  EXPECT_THAT(ImportError(start + "u,1,\"open\n\xff"), Says("line 40003", "--encoding"));
  EXPECT_THAT(Import(start), Says("20000 rows inserted"));
  EXPECT_THAT(Knn({"get", "c", "19999"}).out, Says(R"("t":"two\u000d\u000alines")"));
}

TEST_F(LargeFilesTest, ARowWithoutAnEndIsRefusedAtTheLimit) {
  const size_t bytes = size_t{65} << 20;
  EXPECT_THAT(ImportError("x\n1\n" + std::string(bytes, '2')), Says("line 3 is longer than the limit"));
  EXPECT_THAT(ImportError("x\n" + Repeat("1\n", 50) + "\"" + std::string(bytes, '\n')),
              Says("line 52", "never closed"));
}

}  // namespace
}  // namespace knn::testing
