#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "tests/harness/knnd.h"

namespace knn::testing {

using Words = std::vector<std::string>;

// Runs the real knn against a server of its own.
class CliTest : public ::testing::Test {
 protected:
  Outcome Try(Words words, const std::string& input = "") const;
  // Expects success.
  Outcome Knn(const Words& words, const std::string& input = "") const;
  // Expects a failure with one line of error and no output, and returns that line.
  std::string Error(const Words& words, const std::string& input = "") const;

  // Imports a file with this content into the collection "c", and returns what was said.
  std::string Import(const std::string& content, const Words& flags = {}) const;
  // The same for a file that must be refused.
  std::string ImportError(const std::string& content, const Words& flags = {}) const;
  // The lines of an export of "c" after the spec.
  Words Points() const;
  int PointCount() const;

  std::string File(const std::string& name, const std::string& content) const { return files_.Write(name, content); }
  Knnd& server() { return server_; }

 private:
  Words ImportWords(const std::string& content, const Words& flags) const;

  ScratchDir files_;
  Knnd server_;
};

Words Split(const std::string& text, char separator);

// A .npy file as NumPy writes it.
std::string Npy(const std::string& type, const std::string& shape, const std::string& data, bool fortran = false);

template <typename Value>
std::string Bytes(const std::vector<Value>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(Value)};
}

// Matches a text that holds each of the parts.
::testing::Matcher<const std::string&> SaysAll(const Words& parts);

template <typename... Parts>
::testing::Matcher<const std::string&> Says(const Parts&... parts) {
  return SaysAll({std::string(parts)...});
}

}  // namespace knn::testing
