#include "core/index/graph/pivot_tree.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "core/parallel/parallel_for.h"

namespace knn {
namespace {

constexpr size_t kMostPivots = 16;
constexpr size_t kLeafNodes = 16;
// Only nodes that the table can hardly tell apart go this deep, or stay together in a larger leaf.
constexpr size_t kDeepest = 24;

// How many nodes went to each pivot.
struct Split {
  size_t pivot_count = 0;
  std::array<uint32_t, kMostPivots> pivots{};
  std::array<uint32_t, kMostPivots> counts{};
};

// Takes the first nodes as pivots, and groups all by their nearest, keeping their order within each group.
Split SplitNodes(const NodeTable& table, std::span<uint32_t> nodes) {
  Split split{.pivot_count = std::min(2 * nodes.size() / kLeafNodes + 1, kMostPivots)};
  std::ranges::copy(nodes.first(split.pivot_count), split.pivots.begin());
  std::vector<uint8_t> homes(nodes.size());
  ParallelFor(nodes.size(), 4096, [&](size_t begin, size_t end) {
    Buffer<uint32_t> words;
    Buffer<float> scores;
    for (size_t i = begin; i < end; ++i) {
      if (i + 4 < end) table.Prefetch(nodes.subspan(i + 4, 1));
      homes[i] = PlaceOfLeast(
          table.Score(table.SightOf(nodes[i], words), std::span(split.pivots).first(split.pivot_count), scores));
    }
  });
  for (const uint8_t home : homes) ++split.counts[home];
  std::array<uint32_t, kMostPivots> places{};
  std::exclusive_scan(split.counts.begin(), split.counts.end(), places.begin(), 0U);
  const std::vector<uint32_t> before(nodes.begin(), nodes.end());
  for (size_t i = 0; i < nodes.size(); ++i) nodes[places[homes[i]]++] = before[i];
  return split;
}

}  // namespace

PivotTree::PivotTree(const NodeTable& table, Buffer<uint32_t>& order)
    : branches_{{.first = 0, .count = static_cast<uint32_t>(table.size()), .is_leaf = 1}}, pivots_{0} {
  order.resize(table.size());
  std::iota(order.begin(), order.end(), 0);
  for (size_t first = 0, depth = 0; first < branches_.size() && depth < kDeepest; ++depth) {
    std::vector<Split> splits(branches_.size() - first);
    ParallelFor(splits.size(), 1, [&](size_t begin, size_t end) {
      for (size_t i = begin; i < end; ++i) {
        const Branch leaf = branches_[first + i];
        if (leaf.count > kLeafNodes) splits[i] = SplitNodes(table, std::span(order).subspan(leaf.first, leaf.count));
      }
    });
    for (const Split& split : splits) {
      const size_t parent = first++;
      const auto children = static_cast<uint32_t>(kMostPivots - std::ranges::count(split.counts, 0));
      if (children < 2) continue;
      uint32_t node = branches_[parent].first;
      branches_[parent] = {.first = static_cast<uint32_t>(branches_.size()), .count = children, .is_leaf = 0};
      for (size_t i = 0; i < split.pivot_count; node += split.counts[i++]) {
        if (split.counts[i] == 0) continue;
        branches_.push_back({.first = node, .count = split.counts[i], .is_leaf = 1});
        pivots_.push_back(split.pivots[i]);
      }
    }
  }
  Buffer<uint32_t> numbers(order.size());
  for (uint32_t node = 0; node < order.size(); ++node) numbers[order[node]] = node;
  for (uint32_t& pivot : pivots_) pivot = numbers[pivot];
  branches_.shrink_to_fit();
  pivots_.shrink_to_fit();
}

bool PivotTree::Descend(const NodeTable& table, const Sight& sight, uint32_t& at, std::vector<uint32_t>& seeds,
                        size_t& scored, Buffer<float>& room) const {
  const Branch branch = branches_[at];
  if (branch.is_leaf) {
    for (uint32_t i = 0; i < std::min<size_t>(branch.count, 2 * kLeafNodes); ++i) seeds.push_back(branch.first + i);
    return false;
  }
  at = branch.first + PlaceOfLeast(table.Score(sight, PivotsBelow(branch), room));
  seeds.push_back(pivots_[at]);
  scored += branch.count;
  if (!branches_[at].is_leaf) table.Prefetch(PivotsBelow(branches_[at]));
  return true;
}

}  // namespace knn
