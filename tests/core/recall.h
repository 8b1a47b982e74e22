#pragma once

#include <optional>
#include <vector>

#include "tests/core/rig.h"

namespace knn::testing {

// The recall of a batch, in which every answer must have the right count, order and distances.
inline double Recall(Rig& rig, const Oracle& oracle, const std::vector<v1::Point>& queries,
                     const SearchOptions& options, const std::optional<v1::Filter>& filter = std::nullopt) {
  const auto hits = rig.Search(queries, options, filter);
  double total = 0;
  for (size_t i = 0; i < queries.size(); ++i) {
    const double recall = oracle.Recall(queries[i], options.k, hits[i]);
    EXPECT_GE(recall, 0) << "query " << i << " has a wrong count, order or distance";
    total += recall;
  }
  return total / static_cast<double>(queries.size());
}

}  // namespace knn::testing
