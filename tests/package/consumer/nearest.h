#pragma once

#include <string>

// The species of a small penguin from Dream island according to the server at `address`, or the server's error.
std::string NearestSpecies(const std::string& address);
