#include "core/learn/projection/selection.h"

#include <algorithm>
#include <cmath>

#include "core/metric/sort.h"
#include "core/parallel/parallel_for.h"

namespace knn {
namespace {

// The entropy of some keys, with Miller and Madow's correction for the few that a sample has of each.
double Entropy(std::vector<uint64_t> keys) {
  Sort(keys);
  const auto count = static_cast<double>(keys.size());
  double entropy = -0.5 / count;
  for (auto run = keys.begin(); run != keys.end();) {
    const auto end = std::upper_bound(run, keys.end(), *run);
    const double share = static_cast<double>(end - run) / count;
    entropy += 0.5 / count - share * std::log(share);
    run = end;
  }
  return entropy;
}

}  // namespace

size_t BinCount(size_t values) { return 1 + static_cast<size_t>(1.5 * std::cbrt(static_cast<double>(values))); }

std::vector<uint32_t> Bin(std::span<const double> values, size_t most) {
  std::vector<double> sorted(values.begin(), values.end());
  Sort(sorted);
  std::vector<double> tops;  // The highest value of each bin.
  std::ranges::unique_copy(sorted, std::back_inserter(tops));
  if (tops.size() > most) {
    tops.clear();
    for (size_t bin = 1; bin <= most; ++bin) {
      const double top = sorted[bin * sorted.size() / most - 1];
      // A value that fills a bin by itself must not swallow those below it.
      const auto first = std::ranges::lower_bound(sorted, top);
      if (!tops.empty() && tops.back() == top && first != sorted.begin()) tops.push_back(first[-1]);
      tops.push_back(top);
    }
    std::ranges::sort(tops);
    tops.erase(std::unique(tops.begin(), tops.end()), tops.end());
  }
  std::vector<uint32_t> bins(values.size());
  std::ranges::transform(values, bins.begin(),
                         [&](double value) { return std::ranges::lower_bound(tops, value) - tops.begin(); });
  return bins;
}

std::vector<double> MutualInformation(std::span<const double> values, std::span<const uint32_t> classes,
                                      const Job& job) {
  const size_t count = classes.size();
  std::vector<double> scores(values.size() / count);
  const double class_entropy = Entropy({classes.begin(), classes.end()});
  ParallelFor(scores.size(), 1 + 4096 / count, [&](size_t begin, size_t end) {
    std::vector<double> column(count);
    std::vector<uint64_t> pairs(count);
    for (size_t input = begin; input < end && !job.is_cancelled(); ++input) {
      for (size_t i = 0; i < count; ++i) column[i] = values[i * scores.size() + input];
      const std::vector<uint32_t> bins = Bin(column, BinCount(count));
      for (size_t i = 0; i < count; ++i) pairs[i] = uint64_t{bins[i]} << 32 | classes[i];
      scores[input] = std::max(Entropy({bins.begin(), bins.end()}) + class_entropy - Entropy(pairs), 0.0);
    }
  });
  return scores;
}

std::vector<double> ChiSquared(std::span<const double> values, std::span<const uint32_t> classes) {
  const size_t inputs = values.size() / classes.size();
  std::vector<double> sizes(std::ranges::max(classes) + 1);
  std::vector<double> observed(sizes.size() * inputs);
  std::vector<double> totals(inputs);
  for (size_t i = 0; i < classes.size(); ++i) {
    ++sizes[classes[i]];
    for (size_t input = 0; input < inputs; ++input) {
      observed[classes[i] * inputs + input] += values[i * inputs + input];
      totals[input] += values[i * inputs + input];
    }
  }
  std::vector<double> scores(inputs);
  for (size_t number = 0; number < sizes.size(); ++number) {
    for (size_t input = 0; input < inputs; ++input) {
      const double expected = totals[input] * (sizes[number] / static_cast<double>(classes.size()));
      const double excess = observed[number * inputs + input] - expected;
      if (expected > 0) scores[input] += excess / expected * excess;
    }
  }
  return scores;
}

}  // namespace knn
