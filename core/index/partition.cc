#include "core/index/partition.h"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>
#include <utility>

#include "core/index/blocks.h"
#include "core/metric/sort.h"
#include "core/parallel/parallel_for.h"

namespace knn {
namespace {

constexpr size_t kSampleRows = 64;
// Up to here, sorting a part is quicker than partitioning it.
constexpr size_t kSortedRows = 128;
constexpr size_t kParallelBlocks = 64;

// Sorts by the leading 23 bits in which the entries differ, which is all that a split needs. Highway's sort asks the
// kernel for a seed at every call, and that would take longer than sorting so few.
void SortRoughly(std::span<Entry> entries) {
  if (entries.size() > kMostPlaced) return Sort(entries);
  Entry lowest = entries[0];
  Entry highest = entries[0];
  for (const Entry entry : entries) {
    lowest = std::min(lowest, entry);
    highest = std::max(highest, entry);
  }
  const int shift = std::max(static_cast<int>(std::bit_width(highest - lowest)) - 23, 0);
  std::array<Entry, kMostPlaced> copy;
  std::array<int32_t, kMostPlaced> keys;
  std::array<int32_t, kMostPlaced> places;
  std::ranges::copy(entries, copy.begin());
  for (size_t i = 0; i < entries.size(); ++i) keys[i] = ((entries[i] - lowest) >> shift) * kMostPlaced + i;
  KernelsFor(Norm::kL2).place({keys.data(), entries.size()}, places.data());
  for (size_t i = 0; i < entries.size(); ++i) entries[places[i]] = copy[i];
}

// Moves the entries below the pivot to the front, without a branch, and returns their number.
size_t MoveLowerToFront(std::span<Entry> entries, Entry pivot) {
  size_t count = 0;
  for (Entry& entry : entries) {
    const Entry moved = std::exchange(entry, entries[count]);
    entries[count] = moved;
    count += moved < pivot ? 1 : 0;
  }
  return count;
}

// How many of the sorted entries go left: as many as leaves the least variance within the halves, but an eighth at
// least.
size_t BestCut(std::span<const Entry> sorted) {
  const size_t count = sorted.size();
  double mean = 0;
  for (const Entry entry : sorted) mean += ValueOf(entry);
  mean /= static_cast<double>(count);
  const size_t fewest = (count + 7) / 8;
  size_t best = count / 2;
  double best_gain = 0;
  double left = 0;
  for (size_t cut = 1; cut <= count - fewest; ++cut) {
    left += ValueOf(sorted[cut - 1]) - mean;
    const double gain = cut < fewest ? 0 : left * left / static_cast<double>(cut * (count - cut));
    best = gain > best_gain ? cut : best;
    best_gain = std::max(best_gain, gain);
  }
  return best;
}

// Arranges two or more blocks of entries so that some number of blocks holds the lowest, and returns that number.
size_t Divide(std::span<Entry> entries) {
  const size_t blocks = BlockCount(entries.size());
  std::array<Entry, kSampleRows> room;
  if (entries.size() <= kSortedRows) {
    SortRoughly(entries);
    // A block's middle entry stands for the block.
    for (size_t i = 0; i < blocks; ++i)
      room[i] = entries[std::min(i * kBlockRows + kBlockRows / 2, entries.size() - 1)];
    return BestCut(std::span(room).first(blocks));
  }

  // A sample picks the cut. The entries just past it are then put in order, to move it to a block's boundary.
  const std::span sample = std::span(room).first(std::min(kSampleRows, entries.size() / 8));
  for (size_t i = 0; i < sample.size(); ++i) sample[i] = entries[i * entries.size() / sample.size()];
  SortRoughly(sample);
  const size_t stride = 1 + kBlockRows * sample.size() / entries.size();
  size_t pivot = BestCut(sample);
  pivot -= std::min(pivot, stride / 2);
  size_t begin = 0;
  size_t end = MoveLowerToFront(entries, sample[pivot]);
  const size_t cut = BlockCount(end);
  if (16 * cut < blocks || 16 * cut > 15 * blocks) {
    Sort(entries);
    return blocks / 2;
  }
  while (end < cut * kBlockRows) {
    begin = end;
    pivot += stride;
    end = pivot < sample.size() ? begin + MoveLowerToFront(entries.subspan(begin), sample[pivot]) : entries.size();
  }
  if (end > cut * kBlockRows) SortRoughly(entries.subspan(begin, end - begin));
  return cut;
}

// Orders blocks [first, last) of the entries, and returns their cut.
uint32_t SplitPart(std::span<Entry> all, uint32_t first, uint32_t last, SplitPolicy policy, Partition& out) {
  const size_t begin = first * kBlockRows;
  const std::span<Entry> entries = all.subspan(begin, std::min(last * kBlockRows, all.size()) - begin);
  if (last - first == 1) {
    std::ranges::transform(entries, &out.order[begin], RowOf);
    return 0;
  }
  const uint32_t pivot = policy(entries);
  const uint32_t cut = first + Divide(entries);
  Partition::Cuts& cuts = out.cuts[cut];
  cuts.pivot = pivot;
  ParallelFor(2, last - first < kParallelBlocks ? 2 : 1, [&](size_t from, size_t to) {
    if (from == 0) cuts.left = SplitPart(all, first, cut, policy, out);
    if (to == 2) cuts.right = SplitPart(all, cut, last, policy, out);
  });
  return cut;
}

}  // namespace

Partition Split(size_t rows, SplitPolicy policy) {
  const auto blocks = static_cast<uint32_t>(BlockCount(rows));
  Partition partition{
      .root = {0, blocks, 0, 0}, .cuts = std::vector<Partition::Cuts>(blocks), .order = Buffer<uint32_t>(rows)};
  Buffer<Entry> entries(rows);
  std::iota(entries.begin(), entries.end(), 0);
  partition.root.cut = SplitPart(entries, 0, blocks, policy, partition);
  return partition;
}

}  // namespace knn
