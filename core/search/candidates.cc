#include "core/search/candidates.h"

#include <algorithm>

namespace knn {
namespace {

constexpr size_t kMostPlaced = 160;
constexpr size_t kOverrun = 16;

}  // namespace

void Candidates::Offer(uint32_t source, std::span<const uint32_t> rows, std::span<const double> query) {
  if (rows.empty()) return;
  if (distances_.size() < rows.size() + kOverrun) {
    const size_t room = 2 * rows.size() + kOverrun;
    distances_.resize(room);
    ranks_.resize(room);
    places_.resize(room);
    sorted_.resize(room);
  }
  snapshot_.views()[source].segment().embedding().Measure(query, rows, distances_.data(), positions_);
  SortOffered(source, rows);

  std::span<const Neighbor> result(sorted_.data(), std::min(rows.size(), best_.size()));
  if (size_ > 0) {
    const auto id = [&](const Neighbor& neighbor) { return snapshot_.points(neighbor.ref).ids[neighbor.ref.row]; };
    merged_.resize(size_ + result.size());
    std::ranges::merge(best_.first(size_), result, merged_.begin(), [&](const Neighbor& a, const Neighbor& b) {
      return a.distance != b.distance ? a.distance < b.distance : id(a) < id(b);
    });
    result = std::span(merged_).first(std::min(merged_.size(), best_.size()));
  }
  std::ranges::copy(result, best_.begin());
  size_ = result.size();
}

void Candidates::SortOffered(uint32_t source, std::span<const uint32_t> rows) {
  const Segment& segment = snapshot_.views()[source].segment();
  const size_t count = rows.size();
  if (count <= kMostPlaced) {
    for (size_t i = 0; i < count; ++i) ranks_[i] = segment.RankOf(rows[i]);
    kernels_.place(distances_.data(), ranks_.data(), count, places_.data());
    for (size_t i = 0; i < count; ++i) sorted_[places_[i]] = {distances_[i], {source, rows[i]}};
    return;
  }
  for (size_t i = 0; i < count; ++i) sorted_[i] = {distances_[i], {source, rows[i]}};
  const auto is_before = [&](const Neighbor& a, const Neighbor& b) {
    return a.distance != b.distance ? a.distance < b.distance : segment.RankOf(a.ref.row) < segment.RankOf(b.ref.row);
  };
  const auto kept_end = sorted_.begin() + std::min(count, best_.size());
  std::nth_element(sorted_.begin(), kept_end, sorted_.begin() + count, is_before);
  std::sort(sorted_.begin(), kept_end, is_before);
}

}  // namespace knn
