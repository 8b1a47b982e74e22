// Reads the values of flags. Each function fails with a message that names the flag.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <utility>

#include "client/cli/flags.h"
#include "knn/v1/point.pb.h"
#include "knn/v1/spec.pb.h"

namespace knn::cli {

// A whole number from 1 to `most`.
size_t ParseCount(std::string_view flag, std::string_view text, size_t most);

// NAME=W, with a weight that is not negative. The name may itself hold '='.
std::pair<std::string, double> ParseNamedWeight(std::string_view flag, std::string_view text);

// COL=A,B,C.
v1::Column ParseOrdinal(std::string_view text);

// A value of this type. With none given, it is the first that fits of an integer, a number, a boolean and text.
v1::Attribute ParseAttribute(std::string_view flag, std::string_view text, v1::AttributeType type);

// 0 if --seed was not given.
uint64_t ParseSeed(const std::string& text);

// 0 if --k was not given.
uint32_t ParseK(const VoteFlags& flags);

// Leaves `weighting` as it is if neither --weights nor --sigma was given. A sigma alone means gaussian.
void ParseWeighting(const VoteFlags& flags, v1::Weighting* weighting);

}  // namespace knn::cli
