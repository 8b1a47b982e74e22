#pragma once

#include <cstddef>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/string_view.h"
#include "core/data/sparse_rows.h"
#include "core/metric/metric.h"

namespace knn {

// The sum of the squares of a row's values.
double SquaresOf(const SparseRows& rows, size_t row);

// The reference distance from one sparse vector or token set to others: float64, adding in the order of the entries.
class SparseReference {
 public:
  struct Result {
    double distance;
    bool overlaps;  // Whether the two have an index or a token in common.
  };

  // The queries must outlive the reference.
  SparseReference(const MetricTraits& metric, const SparseRows& queries, size_t query);

  Result Measure(const SparseRows& rows, size_t row) const;
  // The distance of every row that does not overlap the query, given its squares, which under jaccard need only be 0 or
  // not. So such rows tie exactly.
  double Apart(double row_squares) const;

 private:
  // The query's value for an entry of some rows, or 0.
  float ValueFor(const SparseRows& rows, size_t entry) const;
  // The sum of the squared gaps, after each side is multiplied by its factor.
  double SquaredGaps(const SparseRows& rows, size_t row, double query_factor, double row_factor) const;

  MetricTraits metric_;
  const SparseRows& queries_;
  size_t query_;
  double squares_;
  // The query's entries: its values by index or by short token, and its other tokens.
  absl::flat_hash_map<uint64_t, float> values_;
  absl::flat_hash_set<absl::string_view> long_tokens_;
};

}  // namespace knn
