#include "core/search/index_choice.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <optional>
#include <utility>
#include <vector>

#include "core/search/block_finder.h"
#include "core/search/graph/build.h"
#include "core/search/lsh/build.h"
#include "core/search/scan_choice.h"
#include "core/search/trial.h"

namespace knn {
namespace {

using Kind = v1::Index::KindCase;

// The trees are compared with each other on this many rows.
constexpr size_t kTrialRows = 4096;
// They are listed from the quickest to build, and a later one must save this much.
constexpr double kWorthBuilding = 0.85;

BuiltFinder Build(const Embedding& rows, Kind index) {
  return index == v1::Index::kFlat ? BuildScan(rows) : BuildBlockFinder(rows, index);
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

BuiltFinder BuildFinder(const Embedding& rows, const KeyedGraph* earlier, IndexChoice& choice) {
  const Schema& schema = rows.space().schema();
  choice.index = schema.spec().index().kind_case();
  if (choice.index == v1::Index::kLsh) return BuildLsh(rows, choice);
  if (choice.index == v1::Index::kGraph) return BuildGraph(rows, earlier, choice);
  if (choice.index != v1::Index::kAuto) return Build(rows, choice.index);

  std::vector<Kind> valid = IndexesFor(schema.spec());
  std::erase_if(valid, IsApproximate);
  if (valid.size() == 1 || rows.size() <= 2 * kBlockRows) {
    choice.index = v1::Index::kFlat;
    choice.reason =
        valid.size() == 1 ? "no other exact index suits the features and the metric" : "there are few points";
    return Build(rows, choice.index);
  }

  const bool sampled = rows.size() > kTrialRows;
  const Rows sample = Rows::Gather(schema, std::array{&rows.rows()}, Spread(rows.size(), sampled ? kTrialRows : 0));
  const Embedding sample_rows(rows.space(), sample);
  std::string trees;
  Trial tree = BestTree(sampled ? sample_rows : rows, std::span(valid).subspan(1), trees);
  Trial flat(rows, v1::Index::kFlat);
  choice.reason = fmt::format("steps of work for a sample query: flat {:.0f}", flat.work);
  const double worth = WorthFloats(rows);
  // More rows never make a tree's work less.
  if (sampled && worth * tree.work < flat.work) {
    tree = Trial(rows, tree.index);
    choice.reason += fmt::format(", {} {:.0f}", NameOf(tree.index), tree.work);
  }
  choice.reason += sampled ? fmt::format("; on just {} of the points, {}", kTrialRows, trees) : ", " + trees;
  if (worth > 1) choice.reason += fmt::format("; a tree must do {} times less, for its memory", worth);
  Trial& best = worth * tree.work < flat.work ? tree : flat;
  choice.index = best.index;
  return std::move(best.built);
}

}  // namespace knn
