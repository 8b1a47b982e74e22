#pragma once

#include <cstddef>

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
  SparseReference(const MetricTraits& metric, const SparseRows& queries, size_t query)
      : metric_(metric), queries_(queries), query_(query), squares_(SquaresOf(queries, query)) {}

  Result Measure(const SparseRows& rows, size_t row) const;
  // The distance of every row that does not overlap the query, given its squares, which under jaccard need only be 0 or
  // not. So such rows tie exactly.
  double Apart(double row_squares) const;

 private:
  // Calls `visit(a, b)` in order with the query's and the row's value, or 0, wherever either has an entry. With `skip`,
  // it may pass over entries that only the query has, so that a long query does not make a short row dear.
  template <typename Visit>
  void Merge(const SparseRows& rows, size_t row, bool skip, Visit visit) const;
  // The sum of the squared gaps, after each side is multiplied by its factor.
  double SquaredGaps(const SparseRows& rows, size_t row, double query_factor, double row_factor) const;

  MetricTraits metric_;
  const SparseRows& queries_;
  size_t query_;
  double squares_;
};

}  // namespace knn
