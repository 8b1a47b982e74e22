#include "tests/client/cli.h"

#include <sstream>

namespace knn::testing {

Outcome CliTest::Try(Words words, const std::string& input) const {
  words.insert(words.begin(), KNN_PATH);
  return RunProgram({words, {{"KNN_SERVER", server_.address()}}, input});
}

Outcome CliTest::Knn(const Words& words, const std::string& input) const {
  Outcome outcome = Try(words, input);
  EXPECT_EQ(outcome.exit_code, 0) << outcome.err;
  return outcome;
}

std::string CliTest::Error(const Words& words, const std::string& input) const {
  const Outcome outcome = Try(words, input);
  EXPECT_THAT(outcome.exit_code, ::testing::AnyOf(1, 2)) << outcome.err;
  EXPECT_EQ(outcome.out, "");
  EXPECT_EQ(Split(outcome.err, '\n').size(), 1) << outcome.err;
  return outcome.err;
}

Words CliTest::ImportWords(const std::string& content, const Words& flags) const {
  Words words = {"import", "c", File("points", content)};
  words.insert(words.end(), flags.begin(), flags.end());
  return words;
}

std::string CliTest::Import(const std::string& content, const Words& flags) const {
  return Knn(ImportWords(content, flags)).err;
}

std::string CliTest::ImportError(const std::string& content, const Words& flags) const {
  return Error(ImportWords(content, flags));
}

Words CliTest::Points() const {
  const Words lines = Split(Knn({"export", "c"}).out, '\n');
  return lines.empty() ? lines : Words(lines.begin() + 1, lines.end());
}

int CliTest::PointCount() const {
  const std::string json = Knn({"describe", "c", "--json"}).out;
  const std::string key = "\"point_count\":";
  return std::stoi(json.substr(json.find(key) + key.size()));
}

Words Split(const std::string& text, char separator) {
  Words parts;
  std::istringstream stream(text);
  for (std::string part; std::getline(stream, part, separator);) parts.push_back(part);
  return parts;
}

::testing::Matcher<const std::string&> SaysAll(const Words& parts) {
  std::vector<::testing::Matcher<const std::string&>> matchers;
  for (const std::string& part : parts) matchers.emplace_back(::testing::HasSubstr(part));
  return ::testing::AllOfArray(matchers);
}

std::string Npy(const std::string& type, const std::string& shape, const std::string& data, bool fortran) {
  std::string header =
      "{'descr': '" + type + "', 'fortran_order': " + (fortran ? "True" : "False") + ", 'shape': (" + shape + "), }";
  header.resize(117, ' ');
  return std::string("\x93NUMPY\x01\x00\x76\x00", 10) + header + '\n' + data;
}

}  // namespace knn::testing
