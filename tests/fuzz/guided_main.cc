// The entry points of libFuzzer. If KNN_FUZZ_SEEDS names a folder, the seeds are first written there.
#include <cstdlib>
#include <fstream>

#include "core/parallel/parallel_for.h"
#include "tests/fuzz/fuzzer.h"

extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  knn::SetThreadCount(1);
  const char* const folder = std::getenv("KNN_FUZZ_SEEDS");
  if (folder == nullptr) return 0;
  for (size_t number = 0; const std::string& seed : knn::fuzz::Seeds()) {
    std::ofstream file(std::string(folder) + "/seed-" + std::to_string(number++), std::ios::binary);
    knn::fuzz::Require((file << seed).flush().good(), "a seed could not be written", folder);
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  knn::fuzz::Fuzz({reinterpret_cast<const char*>(data), size});
  return 0;
}
