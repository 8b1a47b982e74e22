#include <csv.h>
#include <gtest/gtest.h>

#include <map>
#include <random>
#include <set>

#include "client/cli/commands/repeat_finder.h"
#include "client/cli/files/csv_reader.h"
#include "client/cli/files/line_reader.h"
#include "client/cli/rows/column_profile.h"
#include "client/cli/text/message.h"
#include "client/cli/text/names.h"
#include "client/cli/text/numbers.h"
#include "client/cli/text/recent_texts.h"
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
    for (size_t i = 1 + random() % 26; i > 0; --i)
      text += "0123456789012345678901234567890123456789..-/:\xb5"[random() % 46];
    char* end = nullptr;
    const double expected = std::strtod(text.c_str(), &end);
    ASSERT_EQ(ParseNumber(text), *end == '\0' ? std::optional(expected) : std::nullopt) << text;
    ASSERT_EQ(std::min(CountPoints(text), 2U), *end == '\0' ? std::ranges::count(text, '.') : 2) << text;
  }
  EXPECT_TRUE(std::signbit(ParseNumber("-0.0").value_or(0)));
}

using Records = std::vector<std::vector<std::string>>;

// Without those of empty cells alone; or nothing if the quotes are wrong.
std::optional<Records> RecordsByLibcsv(const std::string& text, char delimiter) {
  Records records(1);
  const auto on_cell = [](void* cell, size_t size, void* all) {
    static_cast<Records*>(all)->back().emplace_back(std::string_view(static_cast<char*>(cell), size));
  };
  const auto on_record = [](int /*ending*/, void* all) { static_cast<Records*>(all)->emplace_back(); };
  csv_parser parser{};
  csv_init(&parser, CSV_STRICT | CSV_STRICT_FINI);
  csv_set_delim(&parser, delimiter);
  const bool is_valid = csv_parse(&parser, text.data(), text.size(), on_cell, on_record, &records) == text.size() &&
                        csv_fini(&parser, on_cell, on_record, &records) == 0;
  csv_free(&parser);
  std::erase_if(records, [](const auto& cells) { return std::ranges::all_of(cells, &std::string::empty); });
  return is_valid ? std::optional(records) : std::nullopt;
}

std::optional<Records> OwnRecords(const std::string& text, char delimiter) try {
  const InputFile file("text", text);
  Records records;
  for (CsvRecords csv(file, {.encoding = "", .delimiter = delimiter}); csv.NextRecord();) {
    records.emplace_back(csv.cells().begin(), csv.cells().end());
  }
  return records;
} catch (const Failure&) {
  return std::nullopt;
}

TEST(CsvRecordsTest, SplitsAndRefusesAsLibcsvDoes) {
  const std::vector<std::string> pieces = {",", ",", "\t", " ", "b", "\"", "\"\"", "\n", "\r", std::string(29, 'c')};
  std::mt19937 random(1);
  std::string valid;
  for (int round = 0; round < 9'000; ++round) {
    const char delimiter = ",\t "[round % 3];
    std::string text;
    for (size_t i = random() % 14; i > 0; --i) text += pieces[random() % pieces.size()];
    const std::optional<Records> expected = RecordsByLibcsv(text, delimiter);
    ASSERT_EQ(OwnRecords(text, delimiter), expected) << text;
    if (expected && delimiter == ',') valid += text + "\n";
  }
  while (valid.size() < 500'000) valid += valid;
  valid += "\"" + std::string(300'000, '\n') + "\",last";
  EXPECT_TRUE(OwnRecords(valid, ',') == RecordsByLibcsv(valid, ',').value_or(Records()));
}

TEST(RecentTextsTest, NeverTakesANewTextForAnOldOne) {
  std::mt19937 random(4);
  RecentTexts recent;
  std::set<std::string> shown;
  size_t repeats = 0;
  for (int round = 0; round < 20'000; ++round) {
    std::string text(1 + random() % 20, 'a');
    text[random() % text.size()] = static_cast<char>(random() % 4);
    const bool is_new = shown.insert(text).second;
    if (!recent.Repeats(text)) continue;
    ASSERT_FALSE(is_new) << text;
    ++repeats;
  }
  EXPECT_GT(repeats, 1'000);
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
    ColumnProfile rest;
    for (int row = 0; row < 100'000; ++row) (row < 20'000 ? profile : rest).Add(Cat("name ", row % distinct), "", row);
    profile.Merge(rest);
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
  while (const auto line = lines.NextLine()) ASSERT_EQ(*line, "猫\r\n") << lines.line();
  EXPECT_EQ(lines.line(), kLines);
}

}  // namespace
}  // namespace knn::cli
