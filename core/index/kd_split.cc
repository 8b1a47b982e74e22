#include "core/index/kd_split.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "core/index/blocks.h"
#include "core/metric/sort.h"
#include "core/parallel/parallel_for.h"

namespace knn {
namespace {

constexpr size_t kSampleRows = 128;
constexpr size_t kParallelBlocks = 64;

// A row's value on one axis above its number, so that sorting integers sorts the rows.
using Entry = uint64_t;
constexpr uint32_t kSign = uint32_t{1} << 31;

Entry MakeEntry(float value, uint32_t row) {
  const auto bits = std::bit_cast<uint32_t>(value);
  return Entry{bits ^ ((0 - (bits >> 31)) | kSign)} << 32 | row;
}
uint32_t RowOf(Entry entry) { return static_cast<uint32_t>(entry); }
float ValueOf(Entry entry) {
  const auto bits = static_cast<uint32_t>(entry >> 32);
  return std::bit_cast<float>(bits ^ (((bits >> 31) - 1) | kSign));
}

class Splitter {
 public:
  Splitter(const Matrix& rows, Partition& out) : rows_(rows), out_(out), entries_(rows.size()) {
    std::iota(entries_.begin(), entries_.end(), 0);
  }

  // Orders blocks [first, last), and returns their cut. `scratch` has two values for each axis.
  uint32_t Split(uint32_t first, uint32_t last, std::span<float> scratch) {
    const size_t begin = first * kBlockRows;
    const std::span entries(&entries_[begin], std::min(last * kBlockRows, entries_.size()) - begin);
    if (last - first == 1) {
      std::ranges::transform(entries, &out_.order[begin], RowOf);
      return 0;
    }
    const size_t axis = WidestAxis(entries, scratch);
    for (Entry& entry : entries) entry = MakeEntry(rows_.row(RowOf(entry))[axis], RowOf(entry));
    Sort(entries);
    const uint32_t cut = first + BestCut(entries);

    Partition::Cuts& cuts = out_.cuts[cut];
    ParallelFor(2, last - first < kParallelBlocks ? 2 : 1, [&](size_t from, size_t to) {
      if (from == 0) cuts.left = Split(first, cut, scratch);
      if (to == 2) {
        std::vector<float> own(from == 0 ? 0 : scratch.size());
        cuts.right = Split(cut, last, from == 0 ? scratch : own);
      }
    });
    return cut;
  }

 private:
  size_t WidestAxis(std::span<const Entry> entries, std::span<float> scratch) const {
    const size_t axes = rows_.axes;
    std::ranges::fill(scratch, 0);
    float* const sums = scratch.data();
    float* const squares = sums + axes;
    // Measuring from one of the rows keeps the sums from cancelling.
    const float* const origin = rows_.row(RowOf(entries[entries.size() / 2]));
    const size_t step = (entries.size() + kSampleRows - 1) / kSampleRows;
    float count = 0;
    for (size_t i = 0; i < entries.size(); i += step, ++count) {
      const float* const row = rows_.row(RowOf(entries[i]));
      for (size_t axis = 0; axis < axes; ++axis) {
        const float gap = std::min(std::max(row[axis] - origin[axis], -1e15F), 1e15F);
        sums[axis] += gap;
        squares[axis] += gap * gap;
      }
    }
    for (size_t axis = 0; axis < axes; ++axis) squares[axis] -= sums[axis] * sums[axis] / count;
    return std::max_element(squares, squares + axes) - squares;
  }

  // How many blocks of sorted entries go left: as many as leaves the least variance within the halves.
  static uint32_t BestCut(std::span<const Entry> entries) {
    const size_t blocks = BlockCount(entries.size());
    // A block's middle value stands for the block.
    const auto value = [&](size_t block) -> double {
      return ValueOf(entries[std::min(block * kBlockRows + kBlockRows / 2, entries.size() - 1)]);
    };
    double total = 0;
    for (size_t block = 0; block < blocks; ++block) total += value(block);
    const double mean = total / static_cast<double>(blocks);
    const size_t fewest = (blocks + 7) / 8;
    size_t best = blocks / 2;
    double best_gain = 0;
    double left = 0;
    for (size_t cut = 1; cut <= blocks - fewest; ++cut) {
      left += value(cut - 1) - mean;
      const double gain = left * left / static_cast<double>(cut * (blocks - cut));
      if (cut >= fewest && gain > best_gain) {
        best = cut;
        best_gain = gain;
      }
    }
    return best;
  }

  const Matrix& rows_;
  Partition& out_;
  Buffer<Entry> entries_;
};

}  // namespace

Partition SplitByAxes(const Matrix& rows) {
  const auto blocks = static_cast<uint32_t>(BlockCount(rows.size()));
  Partition partition{
      .root = {0, blocks, 0}, .cuts = std::vector<Partition::Cuts>(blocks), .order = Buffer<uint32_t>(rows.size())};
  std::vector<float> scratch(2 * rows.axes);
  partition.root.cut = Splitter(rows, partition).Split(0, blocks, scratch);
  return partition;
}

}  // namespace knn
