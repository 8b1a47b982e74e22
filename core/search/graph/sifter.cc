#include "core/search/graph/sifter.h"

#include <algorithm>
#include <bit>
#include <limits>
#include <numeric>

namespace knn {
namespace {

// Every query of a scan goes over this many nodes while they are in cache.
constexpr size_t kScanNodes = 128;

}  // namespace

Sifter::Sifter(const CodedRows& codes, const Copies& copies, const Pass& pass)
    : copies_(copies), pass_(pass), queries_(codes, pass.asks.size()), sieves_(pass.asks.size(), Sieve(0, 0)) {
  queries_.Encode(pass.asks);
}

void Sifter::Offer(size_t i, const CodeHit& hit) {
  copies_.ForRows(hit.row, pass_.mask, pass_.k, [&](uint32_t row) { queries_.Offer(i, hit, row, sieves_[i]); });
}

size_t Sifter::Sift(size_t i, std::span<const uint32_t> nodes, float share) {
  // The query's own bound is tested with all the error, so that a radius is inclusive.
  sieves_[i] = Sieve(pass_.k, std::numeric_limits<float>::infinity());
  const std::span<const CodeHit> hits = queries_.Rescan(i, nodes, queries_.gauge(i).limit, /*by_prefix=*/false);
  sieves_[i].Reserve(hits.size());
  for (const CodeHit& hit : hits) Offer(i, {hit.row, hit.score, hit.error * share});
  return hits.size();
}

void Sifter::Scan(std::span<const size_t> asks, Effort& effort) {
  if (asks.empty()) return;
  for (const size_t i : asks) Start(i);
  std::vector<uint32_t> nodes;
  const auto flush = [&] {
    for (const size_t i : asks) {
      for (const CodeHit& hit : queries_.Rescan(i, nodes, sieves_[i].limit(), /*by_prefix=*/true)) Offer(i, hit);
    }
    effort.distances += asks.size() * nodes.size();
    effort.work += asks.size() * nodes.size() * (4 + pass_.rows.space().axis_count() / 32);
    nodes.clear();
  };
  // Near nodes have near numbers, so stretches are taken in bit-reversed order, which soon gives a tight limit.
  const size_t rows = pass_.rows.size();
  const size_t turns = std::bit_ceil(rows / kScanNodes + 1);
  for (size_t turn = 0, stretch = 0; turn < turns; ++turn, stretch ^= turns - (turns >> (std::countr_zero(turn) + 1))) {
    const size_t end = std::min(rows, (stretch + 1) * kScanNodes);
    for (size_t row = stretch * kScanNodes; (row = pass_.mask.Next(row, end)) < end; ++row) {
      const uint32_t node = copies_.NodeOf(row);
      // A node comes once, with the first of its rows.
      copies_.ForRows(node, pass_.mask, 1, [&](uint32_t first) {
        if (first == row) nodes.push_back(node);
      });
    }
    if (nodes.size() >= kScanNodes) flush();
  }
  flush();
}

void Sifter::ScanAll(Effort& effort) {
  std::vector<size_t> all(sieves_.size());
  std::iota(all.begin(), all.end(), 0);
  Scan(all, effort);
}

void Sifter::Propose(Workspace& workspace) {
  for (Sieve& sieve : sieves_) workspace.Propose(sieve.size(), [&](uint32_t* out) { return sieve.Finish(out); });
}

}  // namespace knn
