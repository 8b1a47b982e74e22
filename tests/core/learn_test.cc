// Weights, votes and averages against hand calculations.
#include <cmath>

#include "core/learn/average.h"
#include "core/learn/vote.h"
#include "core/learn/weighting.h"
#include "tests/support/messages.h"

namespace knn::testing {
namespace {

using ::testing::DoubleEq;
using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::Pair;

// Empty if there is no weight.
std::vector<double> Weights(const std::string& weighting, const std::vector<double>& distances,
                            std::vector<double> own = {}) {
  own.resize(distances.size(), 1);
  return Weigh(Text{weighting}, distances, own) ? own : std::vector<double>();
}

TEST(WeightingTest, FollowsEachFormula) {
  EXPECT_THAT(Weights("uniform {}", {0, 2, 8}), ElementsAre(1, 1, 1));
  EXPECT_THAT(Weights("inverse {}", {1, 2, 8}, {1, 3, 1}), ElementsAre(1, 1.5, 0.125));
  EXPECT_THAT(Weights("inverse_square {}", {2, 4, 8}), ElementsAre(1, 0.25, 0.0625));
  EXPECT_THAT(Weights("gaussian { sigma: 2 }", {1, 3}), ElementsAre(1, DoubleEq(std::exp(-1))));
  EXPECT_THAT(Weights("gaussian {}", {1, 3}), ElementsAre(1, DoubleEq(std::exp(-1))));
}

TEST(WeightingTest, NeighborsAtZeroShareTheWholeVote) {
  EXPECT_THAT(Weights("inverse {}", {0, 0, 1}, {1, 2, 1}), ElementsAre(1, 2, 0));
  EXPECT_THAT(Weights("inverse_square {}", {0, 1e-300}), ElementsAre(1, 0));
  EXPECT_THAT(Weights("gaussian {}", {0, 0, 1}), ElementsAre(1, 1, 0));
}

TEST(WeightingTest, NeitherOverflowsNorUnderflows) {
  EXPECT_THAT(Weights("gaussian { sigma: 1 }", {50, 60}), ElementsAre(1, DoubleEq(std::exp(-550))));
  EXPECT_THAT(Weights("gaussian { sigma: 1 }", {1, 60}, {0, 1}), ElementsAre(0, 1));
  EXPECT_THAT(Weights("inverse_square {}", {1e-200, 2e-200}), ElementsAre(1, 0.25));
  EXPECT_THAT(Weights("gaussian {}", {1, INFINITY}), ElementsAre(1, 0));
  EXPECT_THAT(Weights("inverse {}", {INFINITY, INFINITY}), ElementsAre(1, 1));
}

TEST(WeightingTest, ReportsThatThereIsNoWeight) {
  EXPECT_THAT(Weights("uniform {}", {1, 2}, {0, 0}), IsEmpty());
  EXPECT_THAT(Weights("inverse {}", {0, 2}, {0, 1}), IsEmpty());
  EXPECT_THAT(Weights("gaussian {}", {}), IsEmpty());
}

auto Count(std::vector<Ballot> ballots, v1::TieBreak tie_break = v1::TIE_BREAK_UNSPECIFIED) {
  const Tally tally = Vote(ballots, tie_break);
  std::vector<std::pair<std::string, double>> shares;
  shares.reserve(tally.label_count);
  for (size_t i = 0; i < tally.label_count; ++i) shares.emplace_back(ballots[i].label, ballots[i].weight);
  return std::pair(shares, tally.tied);
}

TEST(VoteTest, ListsTheWinnerAndThenByProbability) {
  EXPECT_THAT(Count({{"a", 1}, {"b", 2}, {"none", 0}, {"c", 3}, {"c", 2}}),
              Pair(ElementsAre(Pair("c", 0.625), Pair("b", 0.25), Pair("a", 0.125)), false));
}

TEST(VoteTest, ATieGoesToTheEarliestOrOnRequestTheSmallest) {
  const std::vector<Ballot> ballots = {{"m", 1}, {"z", 2}, {"a", 2}};
  EXPECT_THAT(Count(ballots), Pair(ElementsAre(Pair("z", 0.4), Pair("a", 0.4), Pair("m", 0.2)), true));
  EXPECT_EQ(Count(ballots, v1::TIE_BREAK_SMALLEST_LABEL).first[0].first, "a");
}

TEST(VoteTest, RoundingDoesNotBreakATie) {
  const auto [shares, tied] = Count({{"a", 0.3}, {"b", 0.1}, {"b", 0.2}});
  EXPECT_EQ(shares[0].first, "a");
  EXPECT_TRUE(tied);
}

TEST(VoteTest, CountsManyBallots) {
  std::vector<Ballot> ballots(100, {"a", 1});
  for (size_t i = 1; i < ballots.size(); i += 4) ballots[i].label = "b";
  EXPECT_THAT(Count(ballots), Pair(ElementsAre(Pair("a", 0.75), Pair("b", 0.25)), false));
}

Estimate Of(v1::Average average, std::vector<Observation> observations) { return Average(observations, average); }

TEST(AverageTest, GivesTheWeightedMeanAndDeviation) {
  const Estimate estimate = Of(v1::AVERAGE_MEAN, {{10, 3}, {1e100, 0}, {30, 1}});
  EXPECT_DOUBLE_EQ(estimate.value, 15);
  EXPECT_DOUBLE_EQ(estimate.deviation, std::sqrt(75));
  EXPECT_EQ(Of(v1::AVERAGE_MEAN, {{0.1, 1}, {0.1, 1}, {0.1, 1}}).value, 0.1);
  EXPECT_DOUBLE_EQ(Of(v1::AVERAGE_MEAN, {{1e150, 1e150}, {-1e150, 1e150}}).deviation, 1e150);
}

TEST(AverageTest, GivesTheWeightedMedian) {
  EXPECT_EQ(Of(v1::AVERAGE_MEDIAN, {{9, 1}, {1, 1}, {2, 1}}).value, 2);
  EXPECT_EQ(Of(v1::AVERAGE_MEDIAN, {{9, 1}, {1, 1}, {2, 1}, {4, 1}}).value, 3);
  EXPECT_EQ(Of(v1::AVERAGE_MEDIAN, {{9, 5}, {1, 1}, {2, 1}}).value, 9);
  EXPECT_EQ(Of(v1::AVERAGE_MEDIAN, {{9, 1}, {1, 1}, {2, 0}}).value, 5);
}

}  // namespace
}  // namespace knn::testing
