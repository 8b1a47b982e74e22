#include "core/search/index_choice.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <limits>
#include <utility>
#include <vector>

#include "core/search/block_finder.h"
#include "core/search/code_finder.h"
#include "core/search/sparse_finder.h"

namespace knn {
namespace {

using Kind = v1::Index::KindCase;

constexpr size_t kTrialQueries = 32;
constexpr size_t kTrialK = 10;
// The trees are compared with each other on this many rows.
constexpr size_t kTrialRows = 4096;
// They are listed from the quickest to build, and a later one must save this much.
constexpr double kWorthBuilding = 0.85;

BuiltFinder Build(const Embedding& rows, Kind index) {
  if (rows.space().schema().is_sparse()) return BuildSparseFinder(rows);
  if (rows.space().metric().ruler.norm == Norm::kDot) return BuildCodeFinder(rows);
  return BuildBlockFinder(rows, index);
}

// Some of the rows, spread over all of them without a period that the data could share.
std::vector<RowRef> Spread(size_t rows, size_t count) {
  std::vector<RowRef> refs(count);
  for (size_t i = 0; i < count; ++i) {
    const size_t first = i * rows / count;
    refs[i] = {0, static_cast<uint32_t>(first + (i * 2654435761U >> 8) % ((i + 1) * rows / count - first))};
  }
  return refs;
}

// The work of an average query. The queries are among the rows, so each asks for one neighbour more.
double CountWork(const Finder& finder, const Embedding& rows) {
  const size_t axes = rows.space().axis_count();
  const std::vector<RowRef> refs = Spread(rows.size(), std::min(kTrialQueries, rows.size()));
  std::vector<double> positions(refs.size() * axes);
  std::vector<Ask> asks;
  asks.reserve(refs.size());
  for (const RowRef ref : refs) {
    asks.push_back({.query = rows.LocateQuery(ref.row, std::span(positions).subspan(asks.size() * axes, axes)),
                    .bound = std::numeric_limits<double>::infinity()});
  }
  const RowMask all(rows.size(), [](size_t /*row*/) { return true; });
  Workspace workspace;
  finder.Propose({.rows = rows, .mask = all, .k = std::min(kTrialK + 1, rows.size()), .asks = asks}, workspace);
  return static_cast<double>(workspace.effort.work) / static_cast<double>(asks.size());
}

struct Trial {
  Trial(const Embedding& rows, Kind kind)
      : index(kind), built(Build(rows, kind)), work(CountWork(*built.finder, rows)) {}

  Kind index;
  BuiltFinder built;
  double work;
};

// The best tree for the rows. Adds each one's work to `report`.
Trial BestTree(const Embedding& rows, std::span<const Kind> trees, std::string& report) {
  std::optional<Trial> best;
  for (const Kind tree : trees) {
    Trial trial(rows, tree);
    report += fmt::format("{}{} {:.0f}", best ? ", " : "", NameOf(tree), trial.work);
    if (!best || trial.work < kWorthBuilding * best->work) best = std::move(trial);
  }
  return *std::move(best);
}

}  // namespace

BuiltFinder BuildQuickFinder(const Embedding& rows) { return Build(rows, v1::Index::kFlat); }

BuiltFinder BuildFinder(const Embedding& rows, IndexChoice& choice) {
  const Schema& schema = rows.space().schema();
  const std::vector<Kind> valid = IndexesFor(schema.spec());
  choice.index = schema.spec().index().has_auto_() ? v1::Index::kFlat : schema.spec().index().kind_case();
  if (!schema.spec().index().has_auto_()) return Build(rows, choice.index);
  if (valid.size() == 1 || rows.size() <= 2 * kBlockRows) {
    choice.reason =
        valid.size() == 1 ? "no other exact index suits the features and the metric" : "there are few points";
    return Build(rows, choice.index);
  }

  const std::span<const Kind> trees = std::span(valid).subspan(1);
  std::string sampled;
  Trial tree = [&] {
    if (rows.size() <= kTrialRows) return BestTree(rows, trees, sampled);
    const Rows sample = Rows::Gather(schema, std::array{&rows.rows()}, Spread(rows.size(), kTrialRows));
    return Trial(rows, BestTree(Embedding(rows.space(), sample), trees, sampled).index);
  }();
  Trial flat(rows, v1::Index::kFlat);
  choice.reason = fmt::format("steps for a sample query: {} {:.0f}, flat {:.0f}; among the trees, on {} points: {}",
                              NameOf(tree.index), tree.work, flat.work, std::min(rows.size(), kTrialRows), sampled);
  Trial& best = tree.work < flat.work ? tree : flat;
  choice.index = best.index;
  return std::move(best.built);
}

}  // namespace knn
