#include "core/search/graph/widths.h"

#include <algorithm>
#include <cmath>
#include <span>

namespace knn {
namespace {

// How far `value` is along the way from `low` to `high`, by ratios.
double ShareOfWay(double low, double value, double high) { return std::log(value / low) / std::log(high / low); }
double Along(double low, double high, double share) { return low * std::pow(high / low, share); }

// The share that is missed falls about as a power of the width.
std::optional<double> WidthAt(std::span<const Widths::Trial> trials, size_t column, double recall) {
  const auto missed = [&](const Widths::Trial& trial) { return 1 - trial.recalls[column] + trial.doubts[column]; };
  const auto enough =
      std::ranges::find_if(trials, [&](const Widths::Trial& trial) { return missed(trial) <= 1 - recall; });
  if (enough == trials.end()) return std::nullopt;
  // A cliff, as where all queries have one answer, could be anywhere between the two.
  if (enough == trials.begin() || 10 * missed(*enough) < missed(enough[-1])) return enough->width;
  return Along(enough[-1].width, enough->width, ShareOfWay(missed(enough[-1]), 1 - recall, missed(*enough)));
}

}  // namespace

std::optional<size_t> Widths::For(size_t k, double recall) const {
  const size_t above = std::ranges::lower_bound(kKs.begin(), kKs.end() - 1, k) - kKs.begin();
  std::optional<double> width = WidthAt(trials, above, recall);
  if (!width) return std::nullopt;
  const auto wanted = static_cast<double>(k);
  if (k > kKs.back()) {
    // The width grows more slowly than k, so this is more than enough.
    *width *= wanted / kKs.back();
  } else if (k < kKs[above]) {
    const double below = WidthAt(trials, above - 1, recall).value_or(*width);
    width = Along(below, *width, ShareOfWay(kKs[above - 1], wanted, kKs[above]));
  }
  return std::max<size_t>(std::ceil(*width), k);
}

double Widths::SeenAt(size_t width) const {
  const auto wider = std::ranges::lower_bound(trials.begin(), trials.end() - 1, width, {}, &Trial::width);
  return wider->seen * static_cast<double>(width) / static_cast<double>(wider->width);
}

// A node costs a walk a few times what it costs a scan, and more as the pool to merge it into grows.
bool Widths::BeatsScan(size_t width, double nodes) const {
  return (3 + static_cast<double>(width) / 128) * SeenAt(width) < nodes;
}

}  // namespace knn
