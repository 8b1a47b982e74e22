#include "core/learn/vote.h"

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "core/learn/weighting.h"

namespace knn {
namespace {

// Up to this many ballots, looking through the labels so far beats hashing.
constexpr size_t kFewBallots = 32;

// Adds up the ballots by label, in place, in the order of each label's first ballot.
std::span<Ballot> TotalByLabel(std::span<Ballot> ballots) {
  absl::flat_hash_map<std::string_view, size_t> places;
  size_t count = 0;
  for (const Ballot ballot : ballots) {
    if (ballot.weight == 0) continue;
    const size_t place = ballots.size() <= kFewBallots
                             ? std::ranges::find(ballots.first(count), ballot.label, &Ballot::label) - ballots.begin()
                             : places.try_emplace(ballot.label, count).first->second;
    if (place == count) {
      ballots[count++] = ballot;
    } else {
      ballots[place].weight += ballot.weight;
    }
  }
  return ballots.first(count);
}

}  // namespace

Winner Elect(std::span<const Ballot> totals, v1::TieBreak tie_break) {
  const double enough = std::ranges::max(totals, {}, &Ballot::weight).weight * (1 - kWeightTolerance);
  size_t winner = 0;
  size_t leaders = 0;
  for (size_t place = 0; place < totals.size(); ++place) {
    if (totals[place].weight < enough) continue;
    if (leaders++ == 0 || (tie_break == v1::TIE_BREAK_SMALLEST_LABEL && totals[place].label < totals[winner].label)) {
      winner = place;
    }
  }
  return {.place = winner, .tied = leaders > 1};
}

Tally Vote(std::span<Ballot> ballots, v1::TieBreak tie_break) {
  const std::span<Ballot> totals = TotalByLabel(ballots);
  const Winner winner = Elect(totals, tie_break);
  double sum = 0;
  for (const Ballot& total : totals) sum += total.weight;
  std::swap(totals.front(), totals[winner.place]);
  std::sort(totals.begin() + 1, totals.end(), [](const Ballot& a, const Ballot& b) {
    return a.weight != b.weight ? a.weight > b.weight : a.label < b.label;
  });
  for (Ballot& total : totals) total.weight /= sum;
  return {.label_count = totals.size(), .tied = winner.tied};
}

}  // namespace knn
