#include <iostream>

#include "nearest.h"

int main(int argc, char** argv) {
  if (argc != 2) {
    std::cerr << "Usage: consumer HOST:PORT\n";
    return 2;
  }
  std::cout << NearestSpecies(argv[1]) << '\n';
}
