#include "core/search/candidates.h"

#include <algorithm>

#include "core/metric/kernels.h"

namespace knn {

void Refiner::Offer(uint32_t source, std::span<const uint32_t> rows, const Query& query, Candidates& candidates) {
  if (rows.empty()) return;
  if (distances_.size() < rows.size()) distances_.resize(2 * rows.size());
  snapshot_.views()[source].segment().embedding().Measure(query, rows, distances_.data(), positions_);
  const size_t k = candidates.best.size();
  const auto in_range = [&](std::span<const Neighbor> sorted) {
    while (!sorted.empty() && sorted.back().distance > candidates.radius) sorted = sorted.first(sorted.size() - 1);
    return sorted;
  };
  if (candidates.size == 0 && rows.size() <= k) {
    Sort(source, rows, k, candidates.best.data());
    candidates.size = in_range(candidates.best.first(rows.size())).size();
    return;
  }

  sorted_.resize(distances_.size());
  Sort(source, rows, k, sorted_.data());
  std::span<const Neighbor> result = in_range({sorted_.data(), std::min(rows.size(), k)});
  if (candidates.size > 0) {
    const auto id = [&](const Neighbor& neighbor) { return snapshot_.points(neighbor.ref).ids[neighbor.ref.row]; };
    const auto is_before = [&](const Neighbor& a, const Neighbor& b) {
      return a.distance != b.distance ? a.distance < b.distance : id(a) < id(b);
    };
    merged_.resize(candidates.size + result.size());
    std::ranges::merge(candidates.best.first(candidates.size), result, merged_.begin(), is_before);
    result = std::span(merged_).first(std::min(merged_.size(), k));
  }
  std::ranges::copy(result, candidates.best.begin());
  candidates.size = result.size();
}

void Refiner::Sort(uint32_t source, std::span<const uint32_t> rows, size_t k, Neighbor* out) {
  const Segment& segment = snapshot_.views()[source].segment();
  const auto is_before = [&](const Neighbor& a, const Neighbor& b) {
    return a.distance != b.distance ? a.distance < b.distance : segment.RankOf(a.ref.row) < segment.RankOf(b.ref.row);
  };
  const size_t count = rows.size();
  for (size_t i = 0; i < count; ++i) out[i] = {distances_[i], {source, rows[i]}};
  if (count > kMostPlaced) {
    std::nth_element(out, out + std::min(count, k), out + count, is_before);
    return std::sort(out, out + std::min(count, k), is_before);
  }
  // They are nearly in order already, which suits an insertion sort.
  for (size_t i = 1; i < count; ++i) {
    for (size_t at = i; at > 0 && is_before(out[at], out[at - 1]); --at) std::swap(out[at], out[at - 1]);
  }
}

}  // namespace knn
