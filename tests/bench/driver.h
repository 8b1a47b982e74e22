// The frame of a C++ contender, which contenders.py starts and sends commands to.
#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <string>
#include <vector>

#include "core/data/allocator.h"

namespace knn::bench {

// From the arguments: POINTS QUERIES DIMENSIONS THREADS OUTPUT SPEC. The first two are files of raw float32, and the
// last is a CollectionSpec in text format.
struct Problem {
  explicit Problem(char** arguments)
      : points(ReadFloats(arguments[1])),
        queries(ReadFloats(arguments[2])),
        dimensions(std::stoul(arguments[3])),
        threads(std::stoul(arguments[4])),
        output(arguments[5]),
        spec(arguments[6]) {}

  static std::vector<float> ReadFloats(const std::filesystem::path& path) {
    std::vector<float> values(std::filesystem::file_size(path) / sizeof(float));
    std::ifstream(path, std::ios::binary).read(reinterpret_cast<char*>(values.data()), values.size() * sizeof(float));
    return values;
  }

  size_t point_count() const { return points.size() / dimensions; }

  std::vector<float> points;
  std::vector<float> queries;
  size_t dimensions;
  size_t threads;
  std::filesystem::path output;
  std::string spec;
};

template <typename Work>
double Seconds(Work work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

// Obeys lines of standard input, and answers each with the seconds that it took:
//   build A B      builds with the contender's own two settings
//   query K COUNT  answers the first COUNT queries
//   save 0 0       writes the rows that the last query found, as uint32
// Any other command goes to the contender's Obey, if it has one, and is answered with what that returns.
template <typename Contender>
int Drive(int argc, char** argv) try {
  if (argc != 7) throw std::invalid_argument("expected POINTS QUERIES DIMENSIONS THREADS OUTPUT SPEC");
  TuneAllocator();  // As knnd does. The peers get the same.
  const Problem problem(argv);
  Contender contender(problem);
  std::string command;
  for (size_t a = 0, b = 0; std::cin >> command >> a >> b;) {
    double seconds = 0;
    if (command == "build") {
      seconds = contender.Build(a, b);
    } else if (command == "query") {
      seconds = contender.Query(a, b);
    } else if (command != "save") {
      if constexpr (requires { contender.Obey(command, a); }) seconds = contender.Obey(command, a);
    } else {
      const std::vector<uint32_t> rows = contender.Rows();
      std::ofstream(problem.output, std::ios::binary)
          .write(reinterpret_cast<const char*>(rows.data()), rows.size() * sizeof(uint32_t));
    }
    std::cout << seconds << '\n' << std::flush;
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}

}  // namespace knn::bench
