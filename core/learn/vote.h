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

struct Winner {
  size_t place;
  bool tied;
};

// Who wins, given each label's total in the order of its first ballot. There is at least one, and all have weight.
Winner Elect(std::span<const Ballot> totals, v1::TieBreak tie_break);

// Counts ballots that are in the order of their neighbours, at least one with weight. Afterwards the first label_count
// of them hold each label that got weight, with its probability: the winner, then from most to least likely.
Tally Vote(std::span<Ballot> ballots, v1::TieBreak tie_break);

}  // namespace knn
