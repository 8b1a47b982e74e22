#include "core/search/trial.h"

#include <algorithm>
#include <limits>

namespace knn {
namespace {

constexpr size_t kTrialQueries = 32;
constexpr size_t kTrialK = 10;

}  // namespace

std::vector<RowRef> Spread(size_t rows, size_t count) {
  std::vector<RowRef> refs(count);
  for (size_t i = 0; i < count; ++i) {
    const size_t first = i * rows / count;
    refs[i] = {0, static_cast<uint32_t>(first + (i * 2654435761U >> 8) % ((i + 1) * rows / count - first))};
  }
  return refs;
}

std::vector<Ask> AsksFrom(const Embedding& rows, size_t count, std::vector<double>& positions) {
  const size_t axes = rows.space().axis_count();
  const std::vector<RowRef> refs = Spread(rows.size(), count);
  positions.resize(count * axes);
  std::vector<Ask> asks;
  asks.reserve(refs.size());
  for (const RowRef ref : refs) {
    asks.push_back({.query = rows.LocateQuery(ref.row, std::span(positions).subspan(asks.size() * axes, axes)),
                    .bound = std::numeric_limits<double>::infinity()});
  }
  return asks;
}

uint64_t RefiningWork(const Embedding& rows) {
  return 20 + 2 * rows.space().axis_count() + rows.space().schema().length() / 4 +
         16 * rows.rows().sparse.entry_count() / rows.size();
}

// The queries are among the rows, so each asks for one neighbour more.
double CountWork(const Finder& finder, const Embedding& rows) {
  std::vector<double> positions;
  const std::vector<Ask> asks = AsksFrom(rows, std::min(kTrialQueries, rows.size()), positions);
  const RowMask all(rows.size(), [](size_t /*row*/) { return true; });
  Workspace workspace;
  finder.Propose({.rows = rows, .mask = all, .k = std::min(kTrialK + 1, rows.size()), .asks = asks}, workspace);
  uint64_t work = workspace.effort.work;
  for (size_t i = 0; i < asks.size(); ++i) work += workspace.proposed(i).size() * RefiningWork(rows);
  return static_cast<double>(work) / static_cast<double>(asks.size());
}

}  // namespace knn
