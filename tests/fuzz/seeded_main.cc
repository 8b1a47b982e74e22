// Usage: NAME_seeded COUNT [FIRST]. Tries that many inputs: the fuzzer's seeds, and then scrambled copies of them.
#include <iostream>

#include "core/parallel/parallel_for.h"
#include "tests/fuzz/fuzzer.h"

int main(int argc, char** argv) {
  using knn::fuzz::Require;
  Require(argc == 2 || argc == 3, "expected the number of inputs, and perhaps that of the first");
  knn::SetThreadCount(1);
  const size_t count = std::stoul(argv[1]);
  const size_t first = argc == 3 ? std::stoul(argv[2]) : 0;
  const std::vector<std::string> seeds = knn::fuzz::Seeds();
  size_t used = 0;
  for (size_t number = first; number < first + count; ++number) {
    std::string input = seeds[number % seeds.size()];
    if (number >= seeds.size()) {
      const std::string edits = knn::fuzz::RandomInputs(1, 64, number).front();
      knn::fuzz::Choices choices(edits);
      knn::fuzz::Scramble(input, choices);
    }
    std::cerr << "input " << number << "\n";
    used += knn::fuzz::Fuzz(input) ? 1 : 0;
  }
  std::cerr << used << " of " << count << " inputs got past the checks\n";
  Require(used >= count / 10, "too few inputs reach the code behind the checks");
}
