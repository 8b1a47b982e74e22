#pragma once

#include <optional>
#include <vector>

#include "core/search/finder.h"

namespace knn {

// Some of a segment's rows, held out as queries, with their true neighbours among the rest. Immutable.
class Examiner {
 public:
  static constexpr size_t kMostK = 100;

  struct Result {
    double recall = 0;
    double doubt = 0;  // The recall's standard error.
    Effort effort;     // Of all the queries. Its work includes refining.
  };

  // There are at least 16 rows, which must outlive the examiner. `exact` is a finder that has them in their order.
  Examiner(const Embedding& rows, const Finder& exact);

  std::span<const Ask> asks() const { return asks_; }
  // The number of rows that are not held out.
  size_t searched() const { return mask_.count(); }
  // The distance of a query's k-th neighbour, or its last.
  double DistanceOf(size_t ask, size_t k) const { return truth_[ask][std::min(k, truth_[ask].size()) - 1]; }

  // The finder has the rows in the same order.
  Result Examine(const Finder& finder, size_t k, std::optional<double> recall) const;

 private:
  // Writes the distances of each query's k nearest proposals, in order.
  Effort Search(const Finder& finder, size_t k, std::optional<double> recall,
                std::vector<std::vector<double>>& found) const;

  const Embedding& rows_;
  RowMask mask_;
  std::vector<double> positions_;
  std::vector<Ask> asks_;
  std::vector<std::vector<double>> truth_;
};

}  // namespace knn
