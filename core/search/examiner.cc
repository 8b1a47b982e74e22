#include "core/search/examiner.h"

#include <algorithm>
#include <cmath>
#include <mutex>

#include "core/parallel/parallel_for.h"
#include "core/search/trial.h"

namespace knn {
namespace {

constexpr size_t kMostQueries = 320;
constexpr size_t kGroup = 16;

}  // namespace

Examiner::Examiner(const Embedding& rows, const Finder& exact)
    : rows_(rows),
      mask_(rows.size(), [](size_t /*row*/) { return true; }),
      asks_(AsksFrom(rows, std::min(kMostQueries, rows.size() / 8), positions_)) {
  for (const Ask& ask : asks_) mask_.Remove(ask.query.row);
  Search(exact, kMostK, std::nullopt, truth_);
}

Effort Examiner::Search(const Finder& finder, size_t k, std::optional<double> recall,
                        std::vector<std::vector<double>>& found) const {
  k = std::min(k, searched());
  found.resize(asks_.size());
  Effort effort;
  std::mutex adding;
  ParallelFor((asks_.size() + kGroup - 1) / kGroup, 1, [&](size_t begin, size_t end) {
    Workspace workspace;
    Buffer<double> scratch;
    for (size_t first = begin * kGroup; first < end * kGroup; first += kGroup) {
      const std::span<const Ask> group = asks().subspan(first, std::min(kGroup, asks_.size() - first));
      workspace.Clear();
      finder.Propose({.rows = rows_, .mask = mask_, .k = k, .asks = group, .recall = recall}, workspace);
      for (size_t i = 0; i < group.size(); ++i) {
        std::vector<double> distances(workspace.proposed(i).size());
        rows_.Measure(group[i].query, workspace.proposed(i), distances.data(), scratch);
        workspace.effort.work += distances.size() * RefiningWork(rows_);
        found[first + i].resize(std::min(k, distances.size()));
        std::ranges::partial_sort_copy(distances, found[first + i]);
      }
    }
    const std::lock_guard lock(adding);
    effort += workspace.effort;
  });
  return effort;
}

Examiner::Result Examiner::Examine(const Finder& finder, size_t k, std::optional<double> recall) const {
  std::vector<std::vector<double>> found;
  Result result{.effort = Search(finder, k, recall, found)};
  const auto count = static_cast<double>(asks_.size());
  double sum = 0;
  double squares = 0;
  for (size_t i = 0; i < asks_.size(); ++i) {
    const auto hits = std::ranges::upper_bound(found[i], DistanceOf(i, k)) - found[i].begin();
    const double share = static_cast<double>(hits) / static_cast<double>(std::min(k, searched()));
    sum += share;
    squares += share * share;
  }
  result.recall = sum / count;
  result.doubt = std::sqrt(std::max(squares / count - result.recall * result.recall, 0.0) / count);
  return result;
}

}  // namespace knn
