#pragma once

#include <cstddef>
#include <span>
#include <string_view>

#include "knn/v1/query_service.pb.h"

namespace knn {

struct Ballot {
  std::string_view label;
  double weight;
};

struct Tally {
  size_t label_count;
  bool tied;
};

// Counts ballots that are in the order of their neighbours, at least one with weight. Afterwards the first label_count
// of them hold each label that got weight, with its probability: the winner, then from most to least likely.
Tally Vote(std::span<Ballot> ballots, v1::TieBreak tie_break);

}  // namespace knn
