// The filter half of a segment's search: a compact copy of its rows with an index over it.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "core/data/row_mask.h"
#include "core/features/archivable.h"
#include "core/features/embedding.h"
#include "core/index/index.h"

namespace knn {

struct KeyedGraph;

// A query as it comes to a segment.
struct Ask {
  Query query;
  double bound;  // No row at a greater distance is wanted.
  uint32_t home = Index::kNoHome;
};

// A group of queries for the k nearest of a segment's rows that are in the mask.
struct Pass {
  const Embedding& rows;
  const RowMask& mask;
  size_t k;
  std::span<const Ask> asks;
  std::optional<double> recall = std::nullopt;  // In place of an approximate index's own. At 1 the pass is exact.
};

// What finders have done, over all the passes of a workspace.
struct Effort {
  Effort& operator+=(const Effort& other) {
    distances += other.distances;
    refined += other.refined;
    work += other.work;
    lookups += other.lookups;
    scans += other.scans;
    return *this;
  }

  uint64_t distances = 0;  // Rows compared with a query, in any form.
  uint64_t refined = 0;    // Rows that the reference then measured.
  uint64_t work = 0;       // The steps taken, each about as long as scoring one axis of a block.
  uint64_t lookups = 0;    // Of buckets.
  uint64_t scans = 0;      // Queries that an approximate index left to an exact scan.
};

// One thread's scratch space, and the rows that its last pass proposed.
class Workspace {
 public:
  // Forgets the proposals.
  void Clear() { ends_.assign(1, 0); }
  // Adds the next query's proposals. `write` gets room for `most` rows, and returns how many it wrote.
  template <typename Write>
  void Propose(size_t most, Write write) {
    const size_t begin = ends_.back();
    if (rows_.size() < begin + most) rows_.resize(2 * (begin + most));
    ends_.push_back(begin + write(rows_.data() + begin));
  }
  std::span<const uint32_t> proposed(size_t ask) const {
    return {rows_.data() + ends_[ask], ends_[ask + 1] - ends_[ask]};
  }

  Effort effort;
  std::vector<Probe> probes;
  Buffer<float> floats;

 private:
  Buffer<uint32_t> rows_;
  std::vector<size_t> ends_ = {0};
};

// Immutable and thread-safe.
class Finder : public Archivable {
 public:
  // Proposes, for each query in turn, rows that include all of its answer in this segment. Up to kMostPlaced of them
  // come nearly in order.
  virtual void Propose(const Pass& pass, Workspace& workspace) const = 0;

  // An approximate finder may leave some of the answer out, but for a query with no bound it proposes k rows or all.
  virtual bool is_exact() const { return true; }

  // As in Index.
  virtual size_t tile() const { return 1; }
  virtual uint32_t Home(const Query& /*query*/, Workspace& /*workspace*/) const { return Index::kNoHome; }
  virtual void Prefetch(uint32_t /*home*/) const {}

  // What a later build can extend, if anything.
  virtual const KeyedGraph* graph() const { return nullptr; }

  virtual size_t bytes() const = 0;
};

struct BuiltFinder {
  std::unique_ptr<const Finder> finder;
  // The finder's row i is row order[i] of its input. Empty if it kept the order.
  Buffer<uint32_t> order;
};

}  // namespace knn
