// Comparing finders by the work that they do. It is counted and not timed, so the same rows give the same choice.
#pragma once

#include <vector>

#include "core/search/finder.h"

namespace knn {

// `count` of the rows in order, spread over all of them without a period that the data could share.
std::vector<RowRef> Spread(size_t rows, size_t count);

// That many of the rows as queries with no bound. `positions` holds what they refer to.
std::vector<Ask> AsksFrom(const Embedding& rows, size_t count, std::vector<double>& positions);

// The work of the reference on one row.
uint64_t RefiningWork(const Embedding& rows);

// The work of an average query for ten neighbours, refining included, where the queries are a sample of the rows.
double CountWork(const Finder& finder, const Embedding& rows);

}  // namespace knn
