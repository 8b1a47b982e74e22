#include <gtest/gtest.h>

#include <map>
#include <random>

#include "client/cli/commands/repeat_finder.h"
#include "client/cli/files/csv_reader.h"
#include "client/cli/files/line_reader.h"
#include "client/cli/rows/column_profile.h"
#include "client/cli/text/message.h"
#include "client/cli/text/names.h"
#include "client/cli/text/numbers.h"
#include "tests/harness/process.h"

namespace knn::cli {
namespace {

TEST(NumbersTest, ReadsOnlyFiniteDecimals) {
  EXPECT_EQ(ParseNumber("-1.5e3"), -1500);
  EXPECT_EQ(ParseNumber(" +.5 "), 0.5);
  for (const char* text : {"", "nan", "inf", "1e999", "0x10", "1,5", "+-1", "1 2"}) {
    EXPECT_EQ(ParseNumber(text), std::nullopt) << text;
  }
}

TEST(NumbersTest, TellsNumbersInOtherNotationsFromWords) {
  for (const char* text : {"1,5", "1 200", "$3", "(4)", "5%", "6 mm", "−7", "8-", "１２"}) {
    EXPECT_TRUE(ResemblesNumber(text)) << text;
  }
  for (const char* text : {"SI2", "2024-01-02", "18-25", "3 bedrooms", "-", "class_1"}) {
    EXPECT_FALSE(ResemblesNumber(text)) << text;
  }
}

TEST(MessageTest, TextCannotSteerATerminal) {
  EXPECT_EQ(Printable("猫 \x1b[2J\n\xff\xc2\x9b"), R"(猫 \x1b[2J\x0a\xff\xc2\x9b)");
}

TEST(MessageTest, AShellReadsAWordBackAsItWas) {
  for (const std::string word : {"plain.csv", "", "a b", "it's", "$HOME `id` *", "a\\n'\n\x1b!", "猫", "\xff"}) {
    EXPECT_EQ(testing::RunProgram({{"bash", "-c", "printf %s " + ShellWord(word)}}).out, word);
    EXPECT_EQ(Printable(ShellWord(word)), ShellWord(word));
  }
}

TEST(ColumnNamesTest, AnExactNameWinsOverOneInAnotherCase) {
  ColumnNames names("f", {"X", "x", "Größe", "y", "y"});
  EXPECT_THROW(names.Find("ｘ"), Failure);
  EXPECT_EQ(names.Take("x"), 1);
  EXPECT_EQ(names.Take("GRÖSSE"), 2);
  EXPECT_EQ(names.Take("z"), std::nullopt);
  EXPECT_THROW(names.Take("x"), Failure);
  EXPECT_THROW(names.Take("y"), Failure);
}

TEST(NumbersTest, ShortDecimalsAreRoundedAsStrtodRoundsThem) {
  std::mt19937 random(3);
  for (int round = 0; round < 50'000; ++round) {
    std::string text;
    for (size_t i = 1 + random() % 17; i > 0; --i)
      text += "0123456789012345678901234567890123456789..-/:\xb5"[random() % 46];
    char* end = nullptr;
    const double expected = std::strtod(text.c_str(), &end);
    ASSERT_EQ(ParseNumber(text), *end == '\0' ? std::optional(expected) : std::nullopt) << text;
  }
  EXPECT_TRUE(std::signbit(ParseNumber("-0.0").value_or(0)));
}

TEST(CsvParserTest, TheShortcutSplitsAsLibcsvDoes) {
  std::mt19937 random(1);
  for (int round = 0; round < 20'000; ++round) {
    const char delimiter = ",\t "[round % 3];
    std::string line;
    for (size_t i = random() % 20; i > 0; --i) line += ",\t b\""[random() % 5];
    if (Trim(line).empty()) continue;
    CsvParser shortcut(delimiter);
    CsvParser library(delimiter);
    // A line that ends in CR alone is left to libcsv.
    const CsvParser::State state = library.Feed(line + '\r');
    const std::string whole = line + '\n';
    ASSERT_EQ(shortcut.Feed(whole), state) << line;
    if (state != CsvParser::State::kComplete) continue;
    ASSERT_TRUE(std::ranges::equal(shortcut.cells(), library.cells())) << line;
  }
}

TEST(RepeatFinderTest, FindsTheEarliestRepeatAcrossRuns) {
  std::mt19937 random(2);
  for (int round = 0; round < 200; ++round) {
    RepeatFinder finder(1 + random() % 300);
    std::map<std::string, size_t> seen;
    std::pair<size_t, size_t> expected;
    for (size_t place = 1; place <= 600; ++place) {
      const std::string text = Cat(random() % 200'000);
      finder.Add(text, place);
      const auto [first, added] = seen.emplace(text, place);
      if (!added && expected.first == 0) expected = {first->second, place};
    }
    const RepeatFinder::Repeat found = finder.Finish().value_or(RepeatFinder::Repeat());
    ASSERT_EQ(std::pair(found.first_place, found.second_place), expected);
  }
}

TEST(ColumnProfileTest, TellsRowNamesAmongMoreTextsThanItKeeps) {
  for (const int distinct : {87'000, 93'000}) {
    ColumnProfile profile;
    for (int row = 0; row < 100'000; ++row) profile.Add(Cat("name ", row % distinct), "", row);
    EXPECT_EQ(profile.IsRowNames(100'000), distinct > 90'000);
  }
}

TEST(LineReaderTest, CharactersAndLineEndsSurviveTheEdgesOfChunks) {
  // Five bytes a line put each of them at the end of some chunk whose size is a power of two.
  constexpr size_t kLines = 100'000;
  std::string text;
  for (size_t i = 0; i < kLines; ++i) text += "猫\r\n";
  const InputFile file("lines", text);
  LineReader lines(file, "");
  while (const auto line = lines.Next()) ASSERT_EQ(*line, "猫\r\n") << lines.line();
  EXPECT_EQ(lines.line(), kLines);
}

}  // namespace
}  // namespace knn::cli
