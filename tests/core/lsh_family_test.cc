// Each hash family against its formula, alone and amplified.
#include <cmath>
#include <numbers>
#include <numeric>

#include "core/data/rows_reader.h"
#include "core/features/spec.h"
#include "core/search/lsh/hasher.h"
#include "tests/support/messages.h"

namespace knn::testing {
namespace {

constexpr size_t kHashes = 60'000;

// Two points, the length between them, and the chance that one hash agrees on them, worked out by hand or by numerical
// integration.
struct Pair {
  std::string name;
  std::string spec;
  std::string a;
  std::string b;
  double length;
  double collision;
};

constexpr double kWidth = 8;

// Over the gap t between two projections, which have the density given, the chance is 1 - t / width.
template <typename Density>
double StableCollision(double length, Density density) {
  double total = 0;
  for (int step = 0; step < 8000; ++step) {
    const double t = (step + 0.5) * kWidth / 8000;
    total += 2 * density(t / length) / length * (1 - t / kWidth) * kWidth / 8000;
  }
  return total;
}
double Normal(double x) { return std::exp(-x * x / 2) / std::sqrt(2 * std::numbers::pi); }
double Cauchy(double x) { return 1 / (std::numbers::pi * (1 + x * x)); }

const std::string kDense = "vector { dimensions: 3 } ";
const std::vector<Pair> kPairs = {
    {"SimHash", kDense + "metric { cosine {} }", "vector { values: [2, 0, 2] }", "vector { values: [5, 5, 0] }", 1,
     2.0 / 3},
    {"SparseSimHash", "sparse {}", "sparse { indices: [7, 9] values: [2, 2] }",
     "sparse { indices: [7, 4000000000] values: [5, 5] }", 1, 2.0 / 3},
    {"Gaussian", kDense, "vector { values: [-1, 2, 100] }", "vector { values: [0, 0, 102] }", 3,
     StableCollision(3, Normal)},
    {"SparseGaussian", "sparse {} metric { euclidean {} }", "sparse { indices: [1, 2] values: [1, 9] }",
     "sparse { indices: [2, 3] values: [7, -2] }", 3, StableCollision(3, Normal)},
    {"Cauchy", kDense + "metric { manhattan {} }", "vector { values: [-1, 2, 5] }", "vector { values: [0, 1.5, 5.5] }",
     2, StableCollision(2, Cauchy)},
    {"Bits", "bits { length: 10 }", "bits: '1110000001'", "bits: '0010000000'", 3, 0.7},
    {"Characters", "text { length: 4 }", "text: 'ACG猫'", "text: 'ATG猫'", 1, 0.75},
    {"MinHash", "tokens {}", "tokens { values: ['a', 'b', 'c', 'd'] }", "tokens { values: ['b', 'c', 'd', 'e'] }", 0.4,
     0.6},
    {"BitMinHash", "bits { length: 9 } metric { jaccard {} }", "bits: '111100000'", "bits: '011100001'", 0.4, 0.6}};

class LshFamilyTest : public ::testing::TestWithParam<Pair> {
 protected:
  LshFamilyTest() : rows_(space_.schema()) {
    RowsReader reader(space_.schema(), &rows_);
    for (const std::string& point : {GetParam().a, GetParam().b})
      Must(reader.Read(static_cast<v1::Point>(Text{point})));
  }

  // Each point's hashes under the functions of several seeds, so that no one pool of values decides.
  std::array<std::vector<Hash>, 2> Hashes() const {
    const Embedding embedding(space_, rows_);
    std::array<std::vector<Hash>, 2> hashes = {std::vector<Hash>(kHashes), std::vector<Hash>(kHashes)};
    std::vector<double> position(space_.axis_count());
    for (size_t seed = 0; seed < 10; ++seed) {
      const auto hasher = Hasher::Draw(family_, embedding, kHashes / 10, seed);
      for (size_t row = 0; row < 2; ++row) {
        hasher->Apply(std::array{embedding.LocateStored(row, position)}, &hashes[row][seed * kHashes / 10]);
      }
    }
    return hashes;
  }

  // Within four standard errors.
  static void ExpectShare(size_t count, size_t trials, double chance) {
    EXPECT_NEAR(static_cast<double>(count) / trials, chance, 4 * std::sqrt(chance * (1 - chance) / trials));
  }

  Space space_{std::make_shared<Schema>(ResolveSpec(Text{GetParam().spec}).value()), v1::Fit()};
  Family family_{space_, kWidth};
  double units_ = GetParam().length / family_.unit();
  Rows rows_;
};

TEST_P(LshFamilyTest, CollidesAsItsFormulaSaysAloneAndAmplified) {
  const double p = GetParam().collision;
  EXPECT_NEAR(family_.Collision(units_), p, 1e-6);
  const auto [a, b] = Hashes();
  for (const auto& [hashes, tables] : std::vector<std::pair<size_t, size_t>>{{1, 1}, {5, 1}, {1, 3}, {6, 8}}) {
    const size_t trials = kHashes / (hashes * tables);
    size_t found = 0;
    for (size_t trial = 0, next = 0; trial < trials; ++trial) {
      bool any = false;
      for (size_t table = 0; table < tables; ++table, next += hashes) {
        any |= std::ranges::equal(std::span(a).subspan(next, hashes), std::span(b).subspan(next, hashes), {},
                                  &Hash::value, &Hash::value);
      }
      found += any ? 1 : 0;
    }
    const double chance = 1 - std::pow(1 - std::pow(p, hashes), tables);
    ExpectShare(found, trials, chance);
    EXPECT_NEAR(1 - std::exp(-ProbePlan(family_, hashes).Gain(tables, tables, units_)), chance, 0.01);
  }
}

TEST_P(LshFamilyTest, MoreProbesFindAboutAsManyAsThePlanSays) {
  constexpr size_t kKey = 10;
  const ProbePlan plan(family_, kKey);
  ASSERT_EQ(plan.probes().size(), family_.has_neighbors() ? 64 : 1);
  const size_t probes = std::min<size_t>(plan.probes().size(), 20);
  const auto [a, b] = Hashes();
  size_t found = 0;
  for (size_t first = 0; first < kHashes; first += kKey) {
    std::vector<size_t> ranked(kKey);
    std::iota(ranked.begin(), ranked.end(), first);
    std::ranges::stable_sort(ranked, {}, [&hashes = a](size_t i) { return hashes[i].margin; });
    for (const uint64_t probe : plan.probes().first(probes)) {
      bool all = true;
      for (size_t rank = 0; const size_t i : ranked)
        all &= b[i].value == ((probe >> rank++ & 1) != 0 ? a[i].other : a[i].value);
      found += all ? 1 : 0;
    }
  }
  const double gain = plan.Gain(probes, 1, units_);
  const double planned = 1 - std::exp(-gain);
  EXPECT_NEAR(static_cast<double>(found) / (kHashes / static_cast<double>(kKey)), planned, 0.004 + 0.15 * planned);
  EXPECT_EQ(plan.LookupsFor(gain * 0.9999, 1, units_), probes);
  EXPECT_EQ(plan.LookupsFor(100, 1, units_), ProbePlan::kNever);
}

INSTANTIATE_TEST_SUITE_P(All, LshFamilyTest, ::testing::ValuesIn(kPairs),
                         [](const auto& info) { return info.param.name; });

}  // namespace
}  // namespace knn::testing
