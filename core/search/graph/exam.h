#pragma once

#include <span>
#include <vector>

#include "core/search/coded_rows.h"

namespace knn {

// Some of a graph's nodes as queries, each with its true neighbours among all the others. Immutable.
class Exam {
 public:
  struct Neighbor {
    uint32_t node;
    uint32_t place;  // The number of nodes that are strictly nearer.
  };

  // The queries are `nodes`. `codes` has a row for each of over `most_k` nodes, and node i is at row firsts[i] of
  // `rows`, which must outlive the exam.
  Exam(const CodedRows& codes, const Embedding& rows, std::span<const uint32_t> firsts, std::vector<uint32_t> nodes,
       size_t most_k);

  std::span<const Ask> asks() const { return asks_; }
  uint32_t node(size_t ask) const { return nodes_[ask]; }
  // Writes the places of those of `found` that are neighbours, in order.
  void Mark(size_t ask, std::span<const uint32_t> found, std::vector<uint32_t>& places) const;

  // The share of their bound that the codes' error stays within, for all but one in a hundred neighbours.
  float error_share() const { return error_share_; }

 private:
  std::vector<uint32_t> nodes_;
  Buffer<double> positions_;
  std::vector<Ask> asks_;
  std::vector<std::vector<Neighbor>> neighbors_;  // The most_k nearest and those that tie with them, by node.
  float error_share_ = 1;
};

// The recall at k of an answer with these places.
inline double RecallOf(std::span<const uint32_t> places, size_t k) {
  return static_cast<double>(std::min<size_t>(std::ranges::lower_bound(places, k) - places.begin(), k)) /
         static_cast<double>(k);
}

}  // namespace knn
