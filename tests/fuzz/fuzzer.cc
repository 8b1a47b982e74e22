#include "tests/fuzz/fuzzer.h"

#include <cstdlib>
#include <iostream>
#include <random>

namespace knn::fuzz {

size_t Choices::Below(size_t count) {
  size_t value = 0;
  for (size_t reach = 1; reach < count && !rest_.empty(); reach <<= 8) {
    value = value << 8 | static_cast<uint8_t>(rest_.front());
    rest_.remove_prefix(1);
  }
  return value % count;
}

std::vector<std::string> RandomInputs(size_t count, size_t bytes, size_t seed) {
  std::mt19937 random(seed);
  std::vector<std::string> inputs(count, std::string(bytes, 0));
  for (std::string& input : inputs) {
    for (char& byte : input) byte = static_cast<char>(random());
  }
  return inputs;
}

void Scramble(std::string& bytes, Choices& choices) {
  do {
    const size_t at = choices.Below(bytes.size() + 1);
    const auto byte = static_cast<char>(choices.Below(256));
    const size_t length = 1 + choices.Below(8);
    switch (choices.Below(8)) {
      case 0:
        bytes.resize(at);
        break;
      case 1:
        bytes.erase(at, length);
        break;
      case 2:
        bytes.insert(at, 1, byte);
        break;
      case 3:
        bytes.insert(at, bytes.substr(choices.Below(bytes.size() + 1), length));
        break;
      default:
        bytes.replace(at, 1, 1, byte);
    }
  } while (choices.OneIn(3));
}

void Require(bool condition, std::string_view what, std::string_view detail) {
  if (condition) return;
  std::cerr << "FAILED: " << what << "\n" << detail << "\n";
  std::abort();
}

bool IsTracing() {
  static const bool kIsTracing = std::getenv("KNN_FUZZ_TRACE") != nullptr;
  return kIsTracing;
}

}  // namespace knn::fuzz
