#include "core/search/graph/nodes.h"

#include <algorithm>
#include <numeric>

#include "core/metric/sort.h"
#include "core/search/row_key.h"

namespace knn {
namespace {

// A row below the upper half of its hash, so that sorting groups equal hashes in the order of the rows.
uint64_t Tagged(uint64_t hash, uint32_t row) { return hash >> 32 << 32 | row; }

}  // namespace

Nodes::Nodes(const Embedding& rows) : leaders(rows.size()) {
  Buffer<uint64_t> row_keys(rows.size());
  Buffer<uint64_t> hashes(rows.size());
  Buffer<uint64_t> sorted(rows.size());
  const bool is_raw = rows.space().is_plain() && !rows.rows().vectors.empty();
  rows.ForEach([&](const Query& row) {
    row_keys[row.row] = KeyOf(rows.rows(), row.row);
    hashes[row.row] = is_raw ? row_keys[row.row] : HashOf(row.position);
    sorted[row.row] = Tagged(hashes[row.row], row.row);
  });
  Sort(sorted);

  std::vector<double> own(rows.space().axis_count());
  std::vector<double> other(own.size());
  const auto coincide = [&](uint32_t a, uint32_t b) {
    return hashes[a] == hashes[b] &&
           std::ranges::equal(rows.LocateStored(a, own).position, rows.LocateStored(b, other).position);
  };
  std::vector<uint64_t> by_key;
  std::vector<uint32_t> alike;  // The first rows so far with this half of a hash.
  for (size_t i = 0; i < sorted.size(); ++i) {
    if (i > 0 && sorted[i] >> 32 != sorted[i - 1] >> 32) alike.clear();
    const auto row = static_cast<uint32_t>(sorted[i]);
    const auto same = std::ranges::find_if(alike, [&](uint32_t first) { return coincide(first, row); });
    leaders[row] = same == alike.end() ? alike.emplace_back(row) : *same;
    if (leaders[row] == row) by_key.push_back(Tagged(row_keys[row], row));
  }
  Sort(by_key);
  firsts.assign(by_key.begin(), by_key.end());
  keys.resize(firsts.size());
  std::ranges::transform(firsts, keys.begin(), [&](uint32_t row) { return row_keys[row]; });
}

void Nodes::Reorder(std::span<const uint32_t> order) {
  const Buffer<uint32_t> old_firsts = firsts;
  const Buffer<uint64_t> old_keys = keys;
  for (size_t node = 0; node < order.size(); ++node) {
    firsts[node] = old_firsts[order[node]];
    keys[node] = old_keys[order[node]];
  }
}

Copies::Copies(const Nodes& nodes, Buffer<uint32_t>& order) : node_count_(nodes.firsts.size()) {
  order = nodes.firsts;
  if (node_count_ == nodes.leaders.size()) return;
  std::vector<uint64_t> numbers(nodes.leaders.size());
  for (size_t node = 0; node < node_count_; ++node) numbers[nodes.firsts[node]] = node;
  std::vector<uint64_t> copies;
  for (uint32_t row = 0; row < numbers.size(); ++row) {
    if (nodes.leaders[row] != row) copies.push_back(numbers[nodes.leaders[row]] << 32 | row);
  }
  Sort(copies);
  order.reserve(numbers.size());
  owners_.reserve(copies.size());
  starts_.assign(node_count_ + 1, 0);
  starts_[0] = node_count_;
  for (const uint64_t copy : copies) {
    order.push_back(static_cast<uint32_t>(copy));
    ++starts_[owners_.emplace_back(copy >> 32) + 1];
  }
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
}

}  // namespace knn
