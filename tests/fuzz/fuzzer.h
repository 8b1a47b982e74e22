// What a fuzzer defines, and what all of them use. Each is linked once with libFuzzer and once with a seeded main.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

namespace knn::fuzz {

// Tries one input, and aborts on a fault. Returns whether the input got past the checks and was put to use.
bool Fuzz(std::string_view input);
// The inputs to start from, which are the same each time.
std::vector<std::string> Seeds();

// An input read as a series of decisions, so that any bytes make sense, and a changed byte changes one decision. Past
// the end every decision is the first option.
class Choices {
 public:
  explicit Choices(std::string_view input) : rest_(input) {}

  // From 0 to count - 1. It takes as many bytes as the count needs.
  size_t Below(size_t count);
  bool OneIn(size_t count) { return Below(count) == count - 1; }
  template <typename T>
  T Among(std::initializer_list<T> options) {
    return options.begin()[Below(options.size())];
  }
  std::string_view rest() const { return rest_; }

 private:
  std::string_view rest_;
};

// Seeds for a fuzzer whose whole input is choices.
std::vector<std::string> RandomInputs(size_t count, size_t bytes, size_t seed = 0);

// Changes, inserts or removes a few bytes.
void Scramble(std::string& bytes, Choices& choices);

// Aborts with the words unless the condition holds.
void Require(bool condition, std::string_view what, std::string_view detail = "");

// Whether KNN_FUZZ_TRACE is set, which asks a fuzzer to print what it does.
bool IsTracing();

}  // namespace knn::fuzz
