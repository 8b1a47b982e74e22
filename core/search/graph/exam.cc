#include "core/search/graph/exam.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "core/search/graph/sifter.h"

namespace knn {
namespace {

constexpr size_t kGroup = 32;
// The codes' error is sampled on this many neighbours of each query.
constexpr size_t kGauged = 10;

using Measured = std::vector<std::pair<double, uint32_t>>;  // Distances and nodes, in order.

std::vector<Exam::Neighbor> Place(const Measured& measured, size_t most_k) {
  std::vector<Exam::Neighbor> neighbors;
  for (uint32_t i = 0, place = 0; i < measured.size(); ++i) {
    if (measured[i].first > measured[place].first) place = i;
    if (place < most_k) neighbors.push_back({.node = measured[i].second, .place = place});
  }
  std::ranges::sort(neighbors, {}, &Exam::Neighbor::node);
  return neighbors;
}

}  // namespace

Exam::Exam(const CodedRows& codes, const Embedding& rows, std::span<const uint32_t> firsts, std::vector<uint32_t> nodes,
           size_t most_k)
    : nodes_(std::move(nodes)), positions_(nodes_.size() * rows.space().axis_count()), neighbors_(nodes_.size()) {
  const size_t count = nodes_.size();
  const size_t axes = rows.space().axis_count();
  for (const uint32_t node : nodes_) {
    asks_.push_back({.query = rows.LocateQuery(firsts[node], std::span(positions_).subspan(asks_.size() * axes, axes)),
                     .bound = std::numeric_limits<double>::infinity()});
  }
  const Copies none(firsts.size());
  RowMask all(rows.size(), [&](size_t row) { return row < firsts.size(); });
  std::vector<float> shares(count * kGauged, 0);
  ParallelFor((count + kGroup - 1) / kGroup, 1, [&](size_t begin, size_t end) {
    Workspace workspace;
    Buffer<double> scratch;
    std::vector<uint32_t> some;
    std::vector<double> distances;
    for (size_t first = begin * kGroup; first < end * kGroup; first += kGroup) {
      const Pass pass{
          .rows = rows, .mask = all, .k = most_k + 1, .asks = asks().subspan(first, std::min(kGroup, count - first))};
      Sifter sifter(codes, none, pass);
      sifter.ScanAll(workspace.effort);
      workspace.Clear();
      sifter.Propose(workspace);
      for (size_t i = 0; i < pass.asks.size(); ++i) {
        const std::span<const uint32_t> proposed = workspace.proposed(i);
        some.resize(proposed.size());
        std::ranges::transform(proposed, some.begin(), [&](uint32_t node) { return firsts[node]; });
        distances.resize(some.size());
        rows.Measure(pass.asks[i].query, some, distances.data(), scratch);
        Measured measured;
        for (size_t j = 0; j < some.size(); ++j) {
          if (proposed[j] != nodes_[first + i]) measured.emplace_back(distances[j], proposed[j]);
        }
        std::ranges::sort(measured);
        neighbors_[first + i] = Place(measured, most_k);
        for (size_t j = 0; j < kGauged; ++j) {
          shares[(first + i) * kGauged + j] =
              sifter.queries().ErrorShare(i, pass.asks[i].query, measured[j].second, measured[j].first);
        }
      }
    }
  });
  const auto high = shares.begin() + shares.size() * 99 / 100;
  std::ranges::nth_element(shares, high);
  error_share_ = *high;
}

void Exam::Mark(size_t ask, std::span<const uint32_t> found, std::vector<uint32_t>& places) const {
  const std::span<const Neighbor> near = neighbors_[ask];
  places.clear();
  for (const uint32_t node : found) {
    const auto at = std::ranges::lower_bound(near, node, {}, &Neighbor::node);
    if (at != near.end() && at->node == node) places.push_back(at->place);
  }
  std::ranges::sort(places);
}

}  // namespace knn
