#pragma once

#include <span>
#include <vector>

#include "core/search/coded_rows.h"
#include "core/search/graph/nodes.h"

namespace knn {

// Narrows nodes down to the rows that are worth measuring, by their full codes, for each query of a pass. Not
// thread-safe.
class Sifter {
 public:
  // `codes` has a row for each node. All three must outlive the sifter.
  Sifter(const CodedRows& codes, const Copies& copies, const Pass& pass);

  CodedQueries& queries() { return queries_; }

  // Starts query i anew with the rows of some nodes, and returns how many of the nodes may be in range. In ranking them
  // it allows for only a `share` of the codes' error.
  size_t Sift(size_t i, std::span<const uint32_t> nodes, float share);
  // Starts the queries with these numbers anew with every row, and allows for all the error.
  void Scan(std::span<const size_t> asks, Effort& effort);
  void ScanAll(Effort& effort);

  void Propose(Workspace& workspace);

 private:
  void Start(size_t i) { sieves_[i] = Sieve(pass_.k, queries_.gauge(i).limit); }
  void Offer(size_t i, const CodeHit& hit);

  const Copies& copies_;
  const Pass& pass_;
  CodedQueries queries_;
  std::vector<Sieve> sieves_;
};

}  // namespace knn
