#include "tests/fuzz/file_seeds.h"

#include <utility>

#include "tests/fuzz/fuzzer.h"

namespace knn::fuzz {
namespace {

template <typename T>
std::string Bytes(std::initializer_list<T> values) {
  return {reinterpret_cast<const char*>(values.begin()), values.size() * sizeof(T)};
}

std::string Npy(const std::string& type, const std::string& shape, const std::string& data, bool by_column = false) {
  const std::string header = "{'descr': '" + type + "', 'fortran_order': " + (by_column ? "True" : "False") +
                             ", 'shape': (" + shape + "), }\n";
  return "\x93NUMPY" + Bytes<uint16_t>({1, static_cast<uint16_t>(header.size())}) + header + data;
}

std::string Utf16(std::u16string_view text) { return {reinterpret_cast<const char*>(text.data()), 2 * text.size()}; }

std::string LongCsv() {
  std::string text = "a,b,c\n";
  for (int row = 0; row < 55; ++row) text += "n" + std::to_string(row) + "," + std::to_string(row % 7) + ",low\n";
  return text;
}

std::vector<std::pair<FileKind, std::string>> Files() {
  using enum FileKind;
  const std::string two = Bytes<int32_t>({2});
  return {
      {kCsv, "id,a,b,c\np,1.5,low,x\nq,NA,high,\"y,\"\"z\"\"\n\"\nr,-2e3,,猫\n"},
      {kCsv, "\xEF\xBB\xBFSales\r\n\r\na;b;c\r\n1.234,5;true;2020-01-02\r\n0,5;false;?\r\n"},
      {kCsv, "sep=|\n|a|b\n0|9007199254740993|1\n1|007|0\n"},
      {kCsv, "1\t0\n0\t1\n"},
      {kCsv, "x0,x1\n1,2\n3,4\n"},
      {kCsv, "lat,lon\n35.7,139.7\n-90,0\n"},
      {kCsv, "text,a\nACG,x\nAC猫,y\n"},
      {kCsv, Utf16(u"\uFEFFa,b\n1,é\n2,😀\n")},
      {kCsv, LongCsv()},
      {kNpy, Npy("<f4", "2, 2", Bytes<float>({1, 0, 0, 1}))},
      {kNpy, Npy("<f8", "2, 2", Bytes<double>({1700000001, 1700000050, 0.1, 1e100}), /*by_column=*/true)},
      {kNpy, Npy("<f2", "1, 2", Bytes<uint16_t>({0x3C00, 1}))},
      {kNpy, Npy("<f16", "1, 1", std::string(16, 0))},
      {kNpy, Npy(">i2", "2, 1", Bytes<int16_t>({1, -1}))},
      {kNpy, Npy("<u8", "2,", Bytes<uint64_t>({1, UINT64_MAX}))},
      {kNpy, Npy("|b1", "1, 3", Bytes<bool>({true, false, true}))},
      {kJsonLines, R"({"id":"a","vector":[1,2],"label":true,"target":1,"weight":2,"attributes":{"n":1,"t":"\u732b"}})"},
      {kJsonLines, "{\"row\":{\"x0\":3.5,\"x1\":\"1\"},\"targets\":[1,2]}\n{\"id\":7,\"row\":{\"x2\":null}}\n"},
      {kJsonLines, "{\"bits\":\"01\"}\n{\"bits\":[1,0]}\n"},
      {kJsonLines, "{\"text\":\"A猫\",\"label\":1.5}\n"},
      {kJsonLines, "{\"sparse\":{\"indices\":[3,9],\"values\":[0.5,1]}}\n{\"sparse\":{\"3\":0.5,\"4294967295\":1}}\n"},
      {kJsonLines, "{\"tokens\":[\"x\",2],\"attributes\":{\"f\":0.5,\"b\":false}}\n"},
      {kJsonLines, R"({"spec":{"table":{"columns":[{"name":"a","levels":["low","high"]},{"name":"b","type":1}]},)"
                   R"("metric":{"jaccard":{}},"targetNames":["y"]},"fit":{"version":"1","features":[{"width":1}]}})"
                   "\n{\"row\":{\"a\":\"low\",\"b\":1},\"target\":3}\n"},
      {kJsonLines, "{\"spec\":{\"sparse\":{\"dimensions\":5}}}\n{\"sparse\":{\"4\":1}}\n"},
      {kJsonLines, "{\"spec\":{\"vector\":{\"dimensions\":2,\"weights\":[1,2]}}}\n{\"vector\":[1,2]}\n"},
      {kSvmlight, "# note\n+1 qid:3 1:0.5 9:1e3 # more\n-1 0:2\n0.5\n"},
      {kSvmlight, "1,2 1:1\n3,4 2:1\n"},
      {kFvecs, two + Bytes<float>({1, 2}) + two + Bytes<float>({0, -1})},
      {kBvecs, std::string(kThreeByteVectors)},
      {kIvecs, Bytes<int32_t>({2, 1, INT32_MAX, 2, 0, -1})},
      {kCompanion, "1\n2.5\nNA\n"},
      {kCompanion, Npy("<U2", "3,", Bytes<char32_t>({U'a', 0, U'猫', U'b', U'😀', 0}))},
      {kCompanion, Npy("|S2", "3,", "abcdef")},
      {kCompanion, Npy("<f4", "3, 2", Bytes<float>({1, 2, 3, 4, 5, 6}))},
  };
}

}  // namespace

// Each file comes once with no flags, and several times with a few.
std::vector<std::string> Seeds() {
  std::vector<std::string> seeds;
  for (const auto& [kind, bytes] : Files()) {
    for (std::string& flags : RandomInputs(8, kFlagBytes - 1, seeds.size())) {
      // Most flags contradict most files.
      for (char& flag : flags) flag = seeds.size() % 8 == 0 || static_cast<uint8_t>(flag) >= 64 ? '\0' : flag;
      seeds.push_back(static_cast<char>(kind) + flags.append(bytes));
    }
  }
  return seeds;
}

}  // namespace knn::fuzz
