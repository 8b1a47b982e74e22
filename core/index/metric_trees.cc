#include "core/index/metric_trees.h"

#include <algorithm>
#include <numeric>
#include <vector>

#include "core/index/geometry.h"
#include "core/index/tree.h"

namespace knn {
namespace {

using Place = Geometry::Place;

std::vector<uint32_t> RowsOf(std::span<const Entry> entries, size_t step) {
  std::vector<uint32_t> rows;
  rows.reserve(entries.size() / step + 1);
  for (size_t i = 0; i < entries.size(); i += step) rows.push_back(RowOf(entries[i]));
  return rows;
}

void SetValues(std::span<Entry> entries, const std::vector<double>& values) {
  for (size_t i = 0; i < entries.size(); ++i) entries[i] = MakeEntry(values[i], RowOf(entries[i]));
}

class Policies {
 public:
  Policies(const Matrix& rows, Ruler ruler) : rows_(rows), geometry_(Geometry::Of(rows, ruler)) {}

  uint32_t SplitBetweenClusters(std::span<Entry> entries) const {
    const std::vector<uint32_t> sample = RowsOf(entries, SampleStep(entries));
    const uint32_t one_end = Outlying(PlaceOf(sample.front()), sample);
    Place from = PlaceOf(one_end);
    Place to = PlaceOf(Outlying(from, sample));
    // Two rounds of 2-means.
    for (int round = 0; round < 2; ++round) {
      const std::vector<double> sides = geometry_->Sides(from, to, sample);
      std::vector<uint32_t> near;
      std::vector<uint32_t> far;
      for (size_t i = 0; i < sample.size(); ++i) (sides[i] < 0 ? near : far).push_back(sample[i]);
      if (near.empty() || far.empty()) break;
      from = geometry_->Middle(near);
      to = geometry_->Middle(far);
    }
    SetValues(entries, geometry_->Sides(from, to, RowsOf(entries, 1)));
    return one_end;
  }

  uint32_t SplitByVantage(std::span<Entry> entries) const {
    const std::vector<uint32_t> sample = RowsOf(entries, SampleStep(entries));
    const uint32_t vantage = Outlying(PlaceOf(sample[sample.size() / 2]), sample);
    SetValues(entries, geometry_->Lengths(PlaceOf(vantage), RowsOf(entries, 1)));
    return vantage;
  }

  void FitShellAboutMiddle(const Child& child, float* out) const {
    FitShell(geometry_->Middle(child.rows), child.rows, out);
  }
  void FitShellAboutPivot(const Child& child, float* out) const { FitShell(PlaceOf(child.pivot), child.rows, out); }

 private:
  Place PlaceOf(uint32_t row) const { return {rows_.row(row), rows_.row(row) + rows_.axes}; }

  // Writes the shell about `center` that holds the rows, in the kernels' layout.
  void FitShell(const Place& center, std::span<const uint32_t> rows, float* out) const {
    for (size_t axis = 0; axis < center.size(); ++axis) out[axis * kBlockRows] = center[axis];
    const auto [inner, outer] = std::ranges::minmax(geometry_->Lengths(center, rows));
    out[center.size() * kBlockRows] = inner;
    out[(center.size() + 1) * kBlockRows] = outer;
  }

  // A row far from a place. The very farthest might be an outlier, from which all the others look alike.
  uint32_t Outlying(const Place& from, std::span<const uint32_t> sample) const {
    const std::vector<double> lengths = geometry_->Lengths(from, sample);
    std::vector<uint32_t> order(sample.size());
    std::iota(order.begin(), order.end(), 0);
    const auto chosen = order.end() - 1 - order.size() / 16;
    std::ranges::nth_element(order, chosen, {}, [&](uint32_t i) { return lengths[i]; });
    return sample[*chosen];
  }

  const Matrix& rows_;
  std::unique_ptr<const Geometry> geometry_;
};

}  // namespace

BuiltIndex BuildBallTree(const Matrix& rows, Ruler ruler) {
  const Policies policies(rows, ruler);
  const auto split = [&](std::span<Entry> entries) { return policies.SplitBetweenClusters(entries); };
  const auto fit = [&](const Child& child, float* out) { policies.FitShellAboutMiddle(child, out); };
  return BuildTree(rows, split, {.score = &Kernels::score_shells, .values = ShellValues(rows.axes), .fit = fit});
}

BuiltIndex BuildVpTree(const Matrix& rows, Ruler ruler) {
  const Policies policies(rows, ruler);
  const auto split = [&](std::span<Entry> entries) { return policies.SplitByVantage(entries); };
  const auto fit = [&](const Child& child, float* out) {
    policies.FitShellAboutMiddle(child, out);
    policies.FitShellAboutPivot(child, out + ShellValues(rows.axes) * kBlockRows);
  };
  return BuildTree(rows, split,
                   {.score = &Kernels::score_shell_pairs, .values = 2 * ShellValues(rows.axes), .fit = fit});
}

}  // namespace knn
