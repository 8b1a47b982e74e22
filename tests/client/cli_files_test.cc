// CSV and .npy files in the forms that people save them in.
#include <algorithm>

#include "tests/client/cli.h"

namespace knn::testing {
namespace {

using ::testing::ElementsAre;
using FilesTest = CliTest;

std::string Utf16(std::u16string_view text) { return Bytes(std::vector<char16_t>(text.begin(), text.end())); }

TEST_F(FilesTest, EveryFormOfATableGivesTheSamePoints) {
  const std::vector<std::pair<std::string, Words>> forms = {
      {"x,kind\n1.5,é\n2,b\n", {}},
      {"\xef\xbb\xbfx,kind\r\n1.5,é\r\n2,b", {}},
      {"x,kind\r1.5,é\r2,b\r", {}},
      {"\n x , kind \n 1.5 , é \n\n  \n,\n\"2\",\"b\"\n\n", {}},
      {"x;kind;\n1.5;é;\n2;b;\n;;\n", {}},
      {"sep=:\nx:kind\n1.5:é\n2:b\n", {}},
      {"x kind\n1.5 é\n2 b\n", {"--delimiter", " "}},
      {"Unnamed: 0,x,Kind\n0,1.5,é\n1,+2e0,b\n", {}},
      {Utf16(u"\ufeffx\tkind\r\n1.5\té\r\n2\tb\r\n"), {}},
      {"x,kind\n1.5,\xe9\n2,b\n", {"--encoding", "windows-1252"}},
  };
  for (auto [content, flags] : forms) {
    flags.insert(flags.end(), {"--label", "kind"});
    Import(content, flags);
    EXPECT_THAT(Points(), ElementsAre(R"({"id":"000000000000","row":{"x":1.5},"label":"é"})",
                                      R"({"id":"000000000001","row":{"x":2},"label":"b"})"))
        << content;
    Knn({"drop", "c"});
  }
}

TEST_F(FilesTest, ATableThatCouldBeMisreadIsRefusedWithTheCause) {
  EXPECT_THAT(ImportError(""), Says("is empty"));
  EXPECT_THAT(ImportError("x,y\n"), Says("no rows"));
  EXPECT_THAT(ImportError("x;y\n1,5;2,5\n3,5;4,5\n"), Says("line 2", "\"1,5\"", "decimal point"));
  EXPECT_THAT(ImportError("My data\n\nx,y\n1,2\n"), Says("line 3", "title"));
  EXPECT_THAT(ImportError("My data,,\nx,y,z\n1,2,3\n"), Says("line 2", "title"));
  EXPECT_THAT(ImportError("5.1,3.5,setosa\n4.9,3,setosa\n"), Says("line 1", "--header"));
  EXPECT_THAT(ImportError("x,y\n1,\"two\nlines\"\n3\n"), Says("line 4 has 1 cell"));
  EXPECT_THAT(ImportError("x,y\n1,\"open\n3,4\n"), Says("line 2", "quote"));
  EXPECT_THAT(ImportError("x,y\n1,a\n2,caf\xe9\n"), Says("line 3", "--encoding"));
  EXPECT_THAT(ImportError(Utf16(u"x,y\n1,2\n")), Says("UTF-16"));
  EXPECT_THAT(ImportError("x,,y\n1,2,3\n"), Says("column 2", "no name"));
  EXPECT_THAT(ImportError("x,y,x\n1,2,3\n"), Says("columns 1 and 3"));
  EXPECT_THAT(ImportError("x\n1\n2\x1b[2J\n"), Says("\"2\\x1b[2J\""));
  EXPECT_THAT(Error({"import", "c", "absent.csv"}), Says("absent.csv", "No such file"));
}

TEST_F(FilesTest, APointThatCouldGroupThousandsIsNotedBetweenSemicolons) {
  const std::string said = Import("mass;length\n950;1.250\n5.700;1.5\n");
  EXPECT_THAT(said, Says("line 3, column \"mass\": the point in 5.700"));
  EXPECT_THAT(said, ::testing::Not(Says("1.250")));
}

TEST_F(FilesTest, EveryFormOfAnArrayGivesTheSameVectors) {
  std::string big_endian = Bytes<double>({6, 5, 4, 3, -2, 1});
  std::ranges::reverse(big_endian);
  for (const std::string& array : {
           Npy("<f4", "2, 3", Bytes<float>({1, -2, 3, 4, 5, 6})),
           Npy("<f4", "2, 3", Bytes<float>({1, 4, -2, 5, 3, 6}), /*fortran=*/true),
           Npy(">f8", "2, 3", big_endian),
           Npy("<f2", "2, 3", Bytes<uint16_t>({0x3c00, 0xc000, 0x4200, 0x4400, 0x4500, 0x4600})),
           Npy("|i1", "2, 3", Bytes<int8_t>({1, -2, 3, 4, 5, 6})),
           Npy("<i8", "2, 3", Bytes<int64_t>({1, -2, 3, 4, 5, 6})),
       }) {
    Import(array);
    EXPECT_THAT(Points(), ElementsAre(Says("[1,-2,3]"), Says("[4,5,6]"))) << array.substr(10, 60);
    Knn({"drop", "c"});
  }
}

TEST_F(FilesTest, ADamagedArrayIsRefusedWithTheCause) {
  const std::string four = Bytes<float>({1, 2, 3, std::numeric_limits<float>::quiet_NaN()});
  EXPECT_THAT(ImportError(Npy("<f4", "2, 2", four)), Says("row 1", "x1", "nan"));
  EXPECT_THAT(ImportError(Npy("<f4", "3, 2", four)), Says("too few"));
  EXPECT_THAT(ImportError(Npy("<f4", "4611686018427387904, 4", four)), Says("too few"));
  EXPECT_THAT(ImportError(Npy("<f4", "1, 2", four)), Says("more data"));
  EXPECT_THAT(ImportError(Npy("<f4", "1, 2, 2", four)), Says("shape"));
  EXPECT_THAT(ImportError(Npy("<c8", "2, 1", four)), Says("<c8"));
  EXPECT_THAT(ImportError(Npy("<f4", "2, 2", four).substr(0, 20)), Says("cut short"));
}

TEST_F(FilesTest, IdsLabelsAndTargetsComeFromFilesBesideAnArray) {
  const std::string array = Npy("<f4", "2, 1", Bytes<float>({1, 2}));
  EXPECT_THAT(ImportError(array, {"--labels", File("short", "a\n")}), Says("has 1 row", "the array has 2"));
  Import(array, {"--ids", File("ids", Npy("<i8", "2,", Bytes<int64_t>({100000, 9007199254740993}))), "--labels",
                 File("labels", Npy("<U2", "2,", Bytes<char32_t>({U'猫', 0, '0', '1'}))), "--targets",
                 File("targets", "0.5\r\n\r\n\r\n")});
  EXPECT_THAT(Points(), ElementsAre(R"({"id":"100000","vector":[1],"label":"猫","targets":[0.5]})",
                                    R"({"id":"9007199254740993","vector":[2],"label":"01"})"));
}

TEST_F(FilesTest, DoublesAreRoundedOnlyWhereThatIsHarmless) {
  const std::string precise = Npy("<f8", "2, 1", Bytes<double>({1700000001, 1700000050}));
  EXPECT_THAT(Import(precise), Says("table of float64"));
  EXPECT_EQ(
      Knn({"search", "c", File("q", precise), "--k", "2"}).out,
      "query,rank,id,distance\n0,1,000000000000,0\n0,2,000000000001,49\n1,1,000000000001,0\n1,2,000000000000,49\n");
  Knn({"drop", "c"});

  Import(Npy("<f8", "2, 1", Bytes<double>({0.1, 0.9})));
  EXPECT_THAT(ImportError(precise), Says("x0", "--round"));
  Import(precise, {"--round"});
  EXPECT_THAT(Points(), ElementsAre(Says("[0.1]"), Says("[0.9]"), Says("[1.7e+09]"), Says("[1.7e+09]")));
}

}  // namespace
}  // namespace knn::testing
