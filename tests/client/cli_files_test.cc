// CSV and arrays in the forms that people save them in.
#include <zlib.h>

#include <algorithm>

#include "tests/client/cli.h"

namespace knn::testing {
namespace {

using ::testing::ElementsAre;
using FilesTest = CliTest;

std::string Utf16(std::u16string_view text) { return Bytes(std::vector<char16_t>(text.begin(), text.end())); }

std::string Gzip(std::string text) {
  z_stream stream{};
  deflateInit2(&stream, 1, Z_DEFLATED, 16 + MAX_WBITS, 8, Z_DEFAULT_STRATEGY);
  std::string packed(deflateBound(&stream, text.size()), '\0');
  stream.next_in = reinterpret_cast<Bytef*>(text.data());
  stream.avail_in = text.size();
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_out = packed.size();
  EXPECT_EQ(deflate(&stream, Z_FINISH), Z_STREAM_END);
  packed.resize(stream.total_out);
  deflateEnd(&stream);
  return packed;
}

template <typename Value>
std::string Vecs(const std::vector<Value>& row) {
  return Bytes<int32_t>({static_cast<int32_t>(row.size())}) + Bytes(row);
}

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
      {"x;kind\r\n1,5;é\r\n2,0;b\r\n", {}},
      {Utf16(u"\ufeffx\tkind\r\n1,5\té\r\n2\tb\r\n"), {}},
      {"x,kind\n\"1,5\",é\n2,b\n", {"--decimal", ","}},
      {"x;kind\n1,500;é\n2;b\n", {"--decimal", ","}},
      {",x,kind\n0,1.5,é\n1,2,b\n", {}},
      {"x,kind,\"a\r\nnote\"\n1.5,é,\"two\n\nlines, \"\"quoted\"\"\"\n2,b,\n", {"--ignore", "a\r\nnote"}},
      {"My data\n\nx,kind\n1.5,é\n2,b\n", {}},
      {"Birds, 2024;\nweighed, dry;\n;\nx;kind\n1,5;é\n2;b\n", {}},
      {"My data,,\nYear:,2024,\n,x,kind\n0,1.5,é\n1,2,b\n", {}},
      {"5\" birds\n1,2,3\nx,kind\n1.5,é\n2,b\n", {"--skip", "2"}},
      {"1.5,é\n2,b\n", {"--names", "x,kind"}},
      {Gzip("x,kind\n1.5,é\n2,b\n"), {}},
      {Gzip("x,kind\n1.") + Gzip("5,é\n2,b\n" + std::string(200'000, '\n')), {}},
  };
  for (auto [content, flags] : forms) {
    flags.insert(flags.end(), {"--label", "kind"});
    SCOPED_TRACE(content.substr(0, 100));
    Import(content, flags);
    EXPECT_THAT(Points(), ElementsAre(R"({"id":"000000000000","row":{"x":1.5},"label":"é"})",
                                      R"({"id":"000000000001","row":{"x":2},"label":"b"})"));
    flags.insert(flags.begin(), {"classify", "c", "-", "--k", "1"});
    EXPECT_THAT(Knn(flags, content).err, Says("accuracy 1.0000 (2 of 2)"));
    Knn({"drop", "c"});
  }
}

TEST_F(FilesTest, NamesMatchInAnyLetterCaseAndCellsKeepTheirLineBreaks) {
  Import("ID,Mass,Kind\na,1,\"two\nlines\"\n", {"--label", "kind"});
  Import("kind,MASS,Id\nq,2,b\n");
  EXPECT_THAT(Points(), ElementsAre(R"({"id":"a","row":{"Mass":1},"label":"two\u000alines"})",
                                    R"({"id":"b","row":{"Mass":2},"label":"q"})"));
}

TEST_F(FilesTest, AFileWithNoHeaderGoesByPosition) {
  Import("p,1,10\nq,2,20\n", {"--no-header", "--label", "x0"});
  EXPECT_THAT(Points(), ElementsAre(Says(R"({"x1":1,"x2":10},"label":"p")"), Says(R"({"x1":2,"x2":20},"label":"q")")));
  const Words classify = {"classify", "c", "-", "--no-header", "--k", "1"};
  EXPECT_THAT(Knn(classify, "q,2,19\n").err, Says("accuracy 1.0000"));
  EXPECT_THAT(Knn(classify, "2,19\n").out, Says("0,q,"));
  EXPECT_THAT(Error(classify, "2\n"), Says("line 1 has 1 cell", "--names"));
  EXPECT_THAT(ImportError("p,1,10\nq,2\n", {"--no-header"}), Says("line 2 has 2 cells, but line 1 has 3"));
}

TEST_F(FilesTest, ANumberAmongTheNamesGetsANote) {
  EXPECT_THAT(Knn({"import", "c", "-"}, "red,big,1\nblue,small,2\n").err, Says("line 1", "--no-header"));
}

TEST_F(FilesTest, DecimalCommasAndGroupsApplyToEveryNumberAndToNoText) {
  Import("id;x;y;w;size;kind;coat\n1,5;1.234,5;-2,5e1;0,5;1.000;2,5;3,5\n",
         {"--thousands", ".", "--target", "y", "--point-weight", "w", "--attribute", "size", "--label", "kind",
          "--nominal", "coat"});
  Import("id;x;coat\nb;1\u202f234\u202f567,25;a\n", {"--thousands", " "});
  Import("id,x,coat\nc,\"-1,234\",a\n", {"--thousands", ","});
  Import("id;x;coat\nd;1,250;1.5\ne;0,250;a\n");
  EXPECT_THAT(Points(), ElementsAre(R"({"id":"1,5","row":{"x":1234.5,"coat":"3,5"},"label":"2,5","targets":[-25],)"
                                    R"("weight":0.5,"attributes":{"size":1000}})",
                                    Says(":1234567.25,"), Says(":-1234,"), Says(":1.25,"), Says(":0.25,")));
  for (const std::string cell : {"1.5", "12.34.567", "1234.567", "1,2.345", "0.123", "1.234.", "1..23"}) {
    EXPECT_THAT(ImportError("x;coat\n" + cell + ";a\n", {"--thousands", "."}), Says("line 2", cell));
  }
}

TEST_F(FilesTest, ATitleIsNotedAndDataIsNeverTakenForOne) {
  EXPECT_THAT(Import("Genes\np,q,r\nA,C,G\nC,C,T\n"), Says("line 2 is taken to be the header", "--skip"));
  Knn({"drop", "c"});
  Import("tags\na;b\nb;c\n");
  EXPECT_THAT(Points(), ElementsAre(Says(R"("tags":"a;b")"), Says(R"("tags":"b;c")")));
  Knn({"drop", "c"});
  EXPECT_THAT(ImportError("x,y\n1,2\nu,v,w\n3,4,5\n"), Says("line 3 has 3 cells"));
  EXPECT_THAT(ImportError("x,y\nal,1\nbo,2\nu,v,w\n3,4,5\n"), Says("line 4 has 3 cells"));
  EXPECT_THAT(ImportError("p\nA,C,G\nC,C,T\n"), Says("line 2", "--skip 1"));
}

TEST_F(FilesTest, ADryRunChecksAndChangesNothing) {
  EXPECT_THAT(Import("x\n1\n2\n", {"--dry-run"}), Says("numeric", "2 rows checked"));
  EXPECT_THAT(ImportError("id,x\na,1\na,2\n", {"--dry-run"}), Says("line 3 repeats"));
  EXPECT_EQ(Split(Knn({"list"}).out, '\n').size(), 1);
}

TEST_F(FilesTest, DamagedGzipIsRefused) {
  const std::string whole = Gzip("x\n1\n2\n");
  std::string flipped = whole;
  flipped[whole.size() - 6] ^= 1;
  EXPECT_THAT(ImportError(whole.substr(0, whole.size() - 1)), Says("cut short"));
  EXPECT_THAT(ImportError(flipped), Says("damaged gzip"));
  EXPECT_THAT(ImportError(whole + "3\n4\n"), Says("damaged gzip"));
}

TEST_F(FilesTest, VecsFilesAreVectors) {
  const std::string floats = Vecs<float>({1, 200, 3}) + Vecs<float>({4, 5, 6});
  for (const Words& file : std::vector<Words>{
           {File("a.fvecs", floats)},
           {File("a.FVECS.gz", Gzip(floats))},
           {File("a", floats), "--format", "fvecs"},
           {File("a.bvecs", Vecs<uint8_t>({1, 200, 3}) + Vecs<uint8_t>({4, 5, 6}))},
           {File("a.ivecs", Vecs<int32_t>({1, 200, 3}) + Vecs<int32_t>({4, 5, 6}))},
       }) {
    Words words = {"import", "c", "--labels", File("labels.gz", Gzip("p\nq\n"))};
    words.insert(words.end(), file.begin(), file.end());
    Knn(words);
    EXPECT_THAT(Points(), ElementsAre(Says(R"([1,200,3],"label":"p")"), Says(R"([4,5,6],"label":"q")"))) << file[0];
    Knn({"drop", "c"});
  }
  const Words fvecs = {"--format", "fvecs"};
  EXPECT_THAT(ImportError(floats), Says("--format fvecs"));
  EXPECT_THAT(ImportError(floats.substr(0, 30), fvecs), Says("cut short"));
  EXPECT_THAT(ImportError(floats + Vecs<float>({1}) + Vecs<float>({2}), fvecs), Says("row 2", "length as 1"));
  EXPECT_THAT(ImportError(Bytes<int32_t>({-1, 0}), fvecs), Says("row 0", "length as -1"));
}

TEST_F(FilesTest, ATableThatCouldBeMisreadIsRefusedWithTheCause) {
  EXPECT_THAT(ImportError(""), Says("is empty"));
  EXPECT_THAT(ImportError("x,y\n"), Says("no rows"));
  EXPECT_THAT(ImportError("x,y\n\"1,5\",2\n"), Says("line 2", "\"1,5\"", "--decimal ,"));
  EXPECT_THAT(ImportError("x,y\n\"1,234.5\",2\n"), Says("line 2", "--thousands ,"));
  EXPECT_THAT(ImportError("x;y\n1;2\n1,250;3\n"), Says("line 3", "\"1,250\"", "--decimal , or --thousands ,"));
  EXPECT_THAT(ImportError("x;y\n950;2\n5.700;3\n"), Says("line 3", "--decimal . or --thousands ."));
  EXPECT_THAT(ImportError("x\ty\n1.250\t2\n980\t4\n"), Says("line 2", "--decimal . or --thousands ."));
  EXPECT_THAT(ImportError("x;y\n1,5;2\n3;5.700\n"), Says("line 3", "\"5.700\"", "--thousands"));
  EXPECT_THAT(ImportError("x\n1,5\n"), Says("line 2", "--delimiter"));
  EXPECT_THAT(ImportError("My data\n\nx,2020\n1,2\n"), Says("line 3", "--skip 2"));
  EXPECT_THAT(ImportError("My data,,\nx,2020,2021\n1,2,3\n"), Says("line 2", "--skip 1"));
  EXPECT_THAT(ImportError("Birds, dry\nx,y\n1,2\n"), Says("line 2", "--skip 1"));
  EXPECT_THAT(ImportError("5.1,3.5,setosa\n4.9,3,setosa\n"), Says("line 1", "--no-header"));
  EXPECT_THAT(ImportError("5,1;3,5\n4,9;3\n"), Says("line 1", "--no-header"));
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
