#include "core/index/metric_trees.h"

#include <algorithm>
#include <numeric>
#include <vector>

#include "core/index/tree.h"
#include "core/metric/reference.h"

namespace knn {
namespace {

using Place = std::vector<double>;

std::vector<uint32_t> RowsOf(std::span<const Entry> entries, size_t step) {
  std::vector<uint32_t> rows;
  rows.reserve(entries.size() / step + 1);
  for (size_t i = 0; i < entries.size(); i += step) rows.push_back(RowOf(entries[i]));
  return rows;
}

// Measures the rows of a matrix. No length between two places of float32 values overflows a float32.
class Geometry {
 public:
  Geometry(const Matrix& rows, Ruler ruler) : rows_(rows), ruler_(ruler), ones_(rows.axes, 1) {}

  uint32_t SplitBetweenClusters(std::span<Entry> entries) const {
    std::vector<uint32_t> sample = RowsOf(entries, SampleStep(entries));
    const uint32_t one_end = Outlying(PlaceOf(sample.front()), sample);
    Place from = PlaceOf(one_end);
    Place to = PlaceOf(Outlying(from, sample));
    // Two rounds of 2-means.
    for (int round = 0; round < 2; ++round) {
      const Place direction = Direction(from, to);
      const double middle = Along(direction, from, to.data()) / 2;
      const auto far_side =
          std::ranges::partition(sample, [&](uint32_t row) { return Along(direction, from, rows_.row(row)) < middle; });
      if (far_side.empty() || far_side.size() == sample.size()) break;
      from = Mean({sample.begin(), far_side.begin()});
      to = Mean(far_side);
    }
    const Place direction = Direction(from, to);
    for (Entry& entry : entries) entry = MakeEntry(Along(direction, from, rows_.row(RowOf(entry))), RowOf(entry));
    return one_end;
  }

  uint32_t SplitByVantage(std::span<Entry> entries) const {
    const std::vector<uint32_t> sample = RowsOf(entries, SampleStep(entries));
    const uint32_t vantage = Outlying(PlaceOf(sample[sample.size() / 2]), sample);
    const std::vector<double> lengths = Lengths(PlaceOf(vantage), RowsOf(entries, 1));
    for (size_t i = 0; i < entries.size(); ++i) entries[i] = MakeEntry(lengths[i], RowOf(entries[i]));
    return vantage;
  }

  // Writes the shell about `center` that holds the rows, in the kernels' layout.
  void FitShell(const Place& center, std::span<const uint32_t> rows, float* out) const {
    for (size_t axis = 0; axis < center.size(); ++axis) out[axis * kBlockRows] = center[axis];
    const auto [inner, outer] = std::ranges::minmax(Lengths(center, rows));
    out[center.size() * kBlockRows] = inner;
    out[(center.size() + 1) * kBlockRows] = outer;
  }

  Place PlaceOf(uint32_t row) const { return {rows_.row(row), rows_.row(row) + rows_.axes}; }

  // Rounded to float32, as the kernels will see it.
  Place Mean(std::span<const uint32_t> rows) const {
    Place mean(rows_.axes);
    for (const uint32_t row : rows) {
      for (size_t axis = 0; axis < mean.size(); ++axis) mean[axis] += rows_.row(row)[axis];
    }
    for (double& value : mean) value = static_cast<float>(value / static_cast<double>(rows.size()));
    return mean;
  }

 private:
  std::vector<double> Lengths(const Place& from, std::span<const uint32_t> rows) const {
    std::vector<double> lengths(rows.size());
    ReferenceTotals(ruler_, from, ones_, rows_.values.data(), rows, lengths.data());
    for (double& length : lengths) length = ruler_.LengthOf(length);
    return lengths;
  }

  // A row far from a place. The very farthest might be an outlier, from which all the others look alike.
  uint32_t Outlying(const Place& from, std::span<const uint32_t> sample) const {
    const std::vector<double> lengths = Lengths(from, sample);
    std::vector<uint32_t> order(sample.size());
    std::iota(order.begin(), order.end(), 0);
    const auto chosen = order.end() - 1 - order.size() / 16;
    std::ranges::nth_element(order, chosen, {}, [&](uint32_t i) { return lengths[i]; });
    return sample[*chosen];
  }

  static Place Direction(const Place& from, Place to) {
    for (size_t axis = 0; axis < to.size(); ++axis) to[axis] -= from[axis];
    Normalize(to);
    return to;
  }

  template <typename T>
  static double Along(const Place& direction, const Place& origin, const T* values) {
    double total = 0;
    for (size_t axis = 0; axis < direction.size(); ++axis) total += direction[axis] * (values[axis] - origin[axis]);
    return total;
  }

  const Matrix& rows_;
  Ruler ruler_;
  std::vector<double> ones_;
};

}  // namespace

BuiltIndex BuildBallTree(const Matrix& rows, Ruler ruler) {
  const Geometry geometry(rows, ruler);
  const auto split = [&](std::span<Entry> entries) { return geometry.SplitBetweenClusters(entries); };
  const auto fit = [&](const Child& child, float* out) {
    geometry.FitShell(geometry.Mean(child.rows), child.rows, out);
  };
  return BuildTree(rows, split, {.score = &Kernels::score_shells, .values = ShellValues(rows.axes), .fit = fit});
}

BuiltIndex BuildVpTree(const Matrix& rows, Ruler ruler) {
  const Geometry geometry(rows, ruler);
  const auto split = [&](std::span<Entry> entries) { return geometry.SplitByVantage(entries); };
  const auto fit = [&](const Child& child, float* out) {
    geometry.FitShell(geometry.Mean(child.rows), child.rows, out);
    geometry.FitShell(geometry.PlaceOf(child.pivot), child.rows, out + ShellValues(rows.axes) * kBlockRows);
  };
  return BuildTree(rows, split,
                   {.score = &Kernels::score_shell_pairs, .values = 2 * ShellValues(rows.axes), .fit = fit});
}

}  // namespace knn
