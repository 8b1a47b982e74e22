#include "core/search/graph/build.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "core/index/graph/linker.h"
#include "core/search/graph/graph_finder.h"
#include "core/search/graph/tuning.h"
#include "core/search/scan_choice.h"
#include "core/search/trial.h"

namespace knn {
namespace {

constexpr size_t kFewestNodes = 1024;
constexpr size_t kReportedK = 10;
constexpr size_t kReportedColumn = std::ranges::find(Widths::kKs, kReportedK) - Widths::kKs.begin();
// A graph is built anew once new fits or deletes have left it less than this share of its first closeness.
constexpr float kLeastCloseness = 0.8F;

// Queries may be like the distinct points or like all of them, so half of the exam is drawn from each.
std::vector<uint32_t> PickNodes(size_t nodes, size_t rows, const Copies& copies) {
  const size_t half = std::clamp<size_t>(nodes / 16, 128, 512);
  std::vector<uint32_t> picked;
  for (const RowRef ref : Spread(nodes, half)) picked.push_back(ref.row);
  // Counted from the end, so as not to be the same where there are no copies.
  for (const RowRef ref : Spread(rows, half)) picked.push_back(copies.NodeOf(rows - 1 - ref.row));
  return picked;
}

NodeTable TableFor(const Graph& graph, size_t layer) {
  return layer == 0 ? graph.atlas.table() : graph.atlas.table().ByProducts();
}

// Links the nodes that are not linked yet, and returns their number.
size_t LinkRest(Graph& graph, const std::vector<bool>& is_linked) {
  std::vector<uint32_t> rest;
  for (uint32_t node = 0; node < is_linked.size(); ++node) {
    if (!is_linked[node]) rest.push_back(node);
  }
  // The order of the keys is as good as a random one.
  std::ranges::stable_sort(rest, std::greater(), [&](uint32_t node) { return graph.keyed.keys[node]; });
  for (size_t i = 0; i < graph.keyed.layers.size(); ++i)
    AddNodes(TableFor(graph, i), rest, graph.keyed.build_width, graph.keyed.layers[i]);
  return rest.size();
}

// The share of the exam's nodes' three nearest that they link to.
float Closeness(const Graph& graph, const Exam& exam) {
  double total = 0;
  std::vector<uint32_t> places;
  for (size_t i = 0; i < exam.asks().size(); ++i) {
    exam.Mark(i, graph.keyed.layers.back().of(exam.node(i)), places);
    total += RecallOf(places, 3);
  }
  return static_cast<float>(total / static_cast<double>(exam.asks().size()));
}

// Links the graph by extending an earlier one. Returns the number of nodes added, or nothing if that one is of no use.
std::optional<size_t> Extend(Graph& graph, const KeyedGraph& earlier, std::span<const size_t> degrees,
                             const Exam& exam) {
  KeyedGraph& keyed = graph.keyed;
  if (!std::ranges::equal(earlier.layers, degrees, {}, &Links::degree) || earlier.build_width != keyed.build_width)
    return std::nullopt;
  absl::flat_hash_map<uint64_t, uint32_t> by_key(keyed.keys.size());
  for (uint32_t node = 0; node < keyed.keys.size(); ++node) by_key.emplace(keyed.keys[node], node);
  std::vector<bool> is_linked(keyed.keys.size());
  std::vector<uint32_t> numbers(earlier.keys.size(), kNoNode);
  for (size_t old = 0; old < numbers.size(); ++old) {
    if (const auto entry = by_key.extract(earlier.keys[old])) is_linked[numbers[old] = entry.mapped()] = true;
  }
  if (3 * static_cast<size_t>(std::ranges::count(numbers, kNoNode)) > 2 * numbers.size()) return std::nullopt;
  for (const Links& links : earlier.layers)
    keyed.layers.push_back(CarryOver(TableFor(graph, keyed.layers.size()), links, numbers));
  keyed.fresh_closeness = earlier.fresh_closeness;
  const size_t added = LinkRest(graph, is_linked);
  return Closeness(graph, exam) >= kLeastCloseness * keyed.fresh_closeness ? std::optional(added) : std::nullopt;
}

// Returns the number of nodes that it had to link.
size_t Link(Graph& graph, const KeyedGraph* earlier, std::span<const size_t> degrees, const Exam& exam) {
  if (earlier != nullptr) {
    if (const std::optional<size_t> added = Extend(graph, *earlier, degrees, exam)) return *added;
  }
  const size_t nodes = graph.keyed.keys.size();
  graph.keyed.layers.clear();
  for (const size_t degree : degrees) graph.keyed.layers.emplace_back(nodes, degree);
  LinkRest(graph, std::vector<bool>(nodes));
  graph.keyed.fresh_closeness = Closeness(graph, exam);
  return nodes;
}

void Describe(const Graph& graph, const Widths& widths, v1::GraphReport& report) {
  const size_t nodes = graph.keyed.keys.size();
  size_t total = 0;
  for (const Links& links : graph.keyed.layers) {
    for (uint32_t node = 0; node < nodes; ++node) total += links.of(node).size();
  }
  report.set_node_count(nodes);
  report.set_mean_degree(static_cast<double>(total) / static_cast<double>(nodes));
  report.set_walks_on(graph.atlas.form());
  report.set_walk_bytes(graph.atlas.table().row_bytes());
  for (const Widths::Trial& trial : widths.trials) {
    if (trial.width < kReportedK) continue;
    v1::GraphReport::Trial& out = *report.add_curve();
    out.set_search_width(trial.width);
    out.set_recall(trial.recalls[kReportedColumn]);
    out.set_considered(trial.seen);
  }
}

}  // namespace

BuiltFinder BuildGraph(const Embedding& rows, const KeyedGraph* earlier, IndexChoice& choice) {
  Nodes nodes(rows);
  if (nodes.firsts.size() < kFewestNodes) {
    choice = {.index = v1::Index::kFlat, .reason = "there are too few distinct points for a graph"};
    return BuildScan(rows);
  }
  const v1::Index::Graph& settings = rows.space().schema().spec().index().graph();
  Atlas atlas(rows, nodes);
  Buffer<uint32_t> order;
  PivotTree tree(atlas.table(), order);
  atlas.Reorder(order);
  nodes.Reorder(order);
  Graph graph{.atlas = std::move(atlas),
              .tree = std::move(tree),
              .keyed = {.keys = std::move(nodes.keys), .layers = {}, .build_width = settings.build_width()}};
  Copies copies(nodes, order);
  const Exam exam(graph.atlas.codes(), rows, nodes.firsts, PickNodes(nodes.firsts.size(), rows.size(), copies),
                  Widths::kKs.back());

  v1::GraphReport& report = choice.graph.emplace();
  std::vector<size_t> degrees = {settings.degree()};
  if (rows.space().metric().ruler.norm == Norm::kDot) degrees.push_back(settings.degree() / 2);
  report.set_added_count(Link(graph, earlier, degrees, exam));
  if (settings.has_recall()) ChooseSpare(graph, exam, settings.recall());
  Widths widths = TryWidths(graph, exam, settings.recall());
  Describe(graph, widths, report);
  auto finder = std::make_unique<GraphFinder>(std::move(graph), std::move(copies), Landmarks(rows, order),
                                              std::move(widths), exam.error_share(), settings);
  const std::optional<size_t> width = finder->WidthFor(kReportedK, std::nullopt, 1);
  report.set_search_width(width.value_or(0));
  choice.recall = width ? TryWidth(finder->whole(), exam, *width).recalls[kReportedColumn] : 1;
  return {.finder = std::move(finder), .order = std::move(order)};
}

}  // namespace knn
