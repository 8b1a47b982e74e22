#include "core/search/lsh/family.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numbers>
#include <queue>

#include "knn/v1/limits.h"

namespace knn {
namespace {

using std::numbers::pi;
using std::numbers::sqrt2;

// The grid of lengths, in powers of two.
constexpr double kLowestPower = -12;
constexpr double kStepsPerPower = 16;
constexpr size_t kGridSize = 17 * 16 + 1;

double NormalBelow(double x) { return std::erfc(-x / sqrt2) / 2; }
double CauchyBelow(double x) { return 0.5 + std::atan(x) / pi; }

// Between unit vectors that are this far apart.
double Angle(double chord) { return 2 * std::asin(std::min(chord / 2, 1.0)); }

Family::Kind KindOf(const MetricTraits& metric) {
  if (metric.ruler.norm == Norm::kHamming) return Family::Kind::kBitSampling;
  if (metric.ruler.norm == Norm::kJaccard) return Family::Kind::kMinHash;
  if (metric.ruler.norm == Norm::kL1) return Family::Kind::kCauchy;
  return metric.mapping == Mapping::kUnit ? Family::Kind::kSimHash : Family::Kind::kGaussian;
}

// The subsets with the least sums of their members' costs, which ascend.
std::vector<uint64_t> CheapestSubsets(std::span<const double> costs, size_t count) {
  using Subset = std::pair<double, uint64_t>;
  std::priority_queue<Subset, std::vector<Subset>, std::greater<>> next;
  std::vector<uint64_t> subsets = {0};
  next.emplace(costs[0], 1);
  while (subsets.size() < count && !next.empty()) {
    const auto [cost, members] = next.top();
    next.pop();
    subsets.push_back(members);
    // Every subset is reached once, by adding the member after the last or by moving the last up.
    const size_t after = std::bit_width(members);
    if (after == costs.size()) continue;
    next.emplace(cost + costs[after], members | uint64_t{1} << after);
    next.emplace(cost + costs[after] - costs[after - 1], members + (uint64_t{1} << (after - 1)));
  }
  return subsets;
}

}  // namespace

Family::Family(const Space& space, double width)
    : kind_(KindOf(space.metric())), has_neighbors_(HashesHaveNeighbors(space.schema().spec())) {
  if (has_width()) unit_ = width;
  if (kind_ == Kind::kBitSampling)
    unit_ = static_cast<double>(space.has_positions() ? space.axis_count() : space.schema().length());
}

const char* Family::name() const {
  return std::array{"SimHash", "Gaussian", "Cauchy", "bit sampling", "MinHash"}[static_cast<size_t>(kind_)];
}

double Family::Collision(double units) const {
  if (units < 1e-100) return 1;
  switch (kind_) {
    case Kind::kSimHash:
      return 1 - Angle(units) / pi;
    case Kind::kGaussian:
      return units > 1e100
                 ? 0
                 : std::erf(1 / (units * sqrt2)) + units * std::sqrt(2 / pi) * std::expm1(-0.5 / (units * units));
    case Kind::kCauchy:
      return units > 1e100 ? 0 : (2 * std::atan(1 / units) - units * std::log1p(1 / (units * units))) / pi;
    default:
      return std::max(1 - units, 0.0);
  }
}

double Family::MarginAt(double share) const {
  if (has_width()) return share / 2;
  if (kind_ != Kind::kSimHash) return 1;
  // The size of a standard normal value, by Newton's method.
  double margin = 0;
  for (int i = 0; i < 20; ++i)
    margin += (share - std::erf(margin / sqrt2)) * std::sqrt(pi / 2) * std::exp(margin * margin / 2);
  return margin;
}

Family::Odds Family::OddsAt(double margin, double units) const {
  if (has_width()) {
    const auto below = kind_ == Kind::kGaussian ? NormalBelow : CauchyBelow;
    const double past_near_edge = below(-margin / units);
    return {.same = below((1 - margin) / units) - past_near_edge,
            .other = past_near_edge - below((-1 - margin) / units)};
  }
  const double same = kind_ == Kind::kSimHash ? NormalBelow(margin / std::tan(Angle(units))) : Collision(units);
  return {.same = same, .other = 1 - same};
}

class ProbePlan::Gains {
 public:
  Gains(const ProbePlan& plan, double units) : width_(plan.probes_.size() + 1) {
    const double place = std::clamp((std::log2(units) - kLowestPower) * kStepsPerPower, 0.0, kGridSize - 1.0);
    const size_t below = std::min(static_cast<size_t>(place), kGridSize - 2);
    row_ = &plan.gains_[below * width_];
    part_ = place - static_cast<double>(below);
  }
  double operator[](size_t probes) const { return row_[probes] + part_ * (row_[width_ + probes] - row_[probes]); }

 private:
  size_t width_;
  const float* row_;
  double part_;
};

// A query's margins are taken to be evenly spread over their distribution. The last length of the grid gains nothing.
ProbePlan::ProbePlan(const Family& family, size_t hashes) {
  std::vector<double> margins(hashes);
  std::vector<double> costs(hashes);
  for (size_t i = 0; i < hashes; ++i) {
    margins[i] = family.MarginAt((static_cast<double>(i) + 0.5) / static_cast<double>(hashes));
    costs[i] = margins[i] * margins[i];
  }
  probes_ = CheapestSubsets(costs, family.has_neighbors() ? limits::kLshProbes : 1);
  gains_.resize(kGridSize * (probes_.size() + 1));
  std::vector<Family::Odds> odds(hashes);
  for (size_t step = 0; step + 1 < kGridSize; ++step) {
    const double units = std::exp2(kLowestPower + static_cast<double>(step) / kStepsPerPower);
    double all_same = 1;
    for (size_t i = 0; i < hashes; ++i) all_same *= (odds[i] = family.OddsAt(margins[i], units)).same;
    const double first = std::pow(family.Collision(units), hashes);
    double found = 0;
    for (size_t probe = 0; probe < probes_.size(); ++probe) {
      double chance = std::min(all_same, first);
      for (uint64_t rest = probes_[probe]; rest != 0 && chance > 0; rest &= rest - 1) {
        chance *= odds[std::countr_zero(rest)].other / odds[std::countr_zero(rest)].same;
      }
      found += chance;
      gains_[step * (probes_.size() + 1) + probe + 1] = -std::log1p(-std::min(std::max(found, first), 1 - 1e-6));
    }
  }
}

double ProbePlan::Gain(size_t lookups, size_t tables, double units) const {
  const Gains gains(*this, units);
  const size_t rounds = lookups / tables;
  const size_t ahead = lookups % tables;
  return static_cast<double>(tables - ahead) * gains[rounds] +
         (ahead == 0 ? 0 : static_cast<double>(ahead) * gains[rounds + 1]);
}

size_t ProbePlan::LookupsFor(double gain, size_t tables, double units) const {
  const Gains gains(*this, units);
  const auto count = static_cast<double>(tables);
  size_t rounds = 0;
  while (rounds < probes_.size() && count * gains[rounds + 1] < gain) ++rounds;
  if (rounds == probes_.size()) return kNever;
  const double ahead = (gain - count * gains[rounds]) / (gains[rounds + 1] - gains[rounds]);
  return rounds * tables + (ahead > 1 ? std::min(static_cast<size_t>(std::ceil(ahead)), tables) : 1);
}

}  // namespace knn
