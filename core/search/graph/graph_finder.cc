#include "core/search/graph/graph_finder.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/features/archive.h"
#include "core/parallel/cancellation.h"
#include "core/search/graph/sifter.h"

namespace knn {
namespace {

// A query with a bound first looks for this many, and for four times as many while all of them are in range.
constexpr size_t kFirstInRange = 30;
// The work of seeing a node, besides that of its row's cache lines.
constexpr uint64_t kSeenWork = 12;
// A walk gives way to a scan at this many times its usual size.
constexpr size_t kOverrun = 8;
// An untypical walk: how many times the exam's length, and how many wanted nodes fewer than chance would put first.
constexpr float kRemote = 1.1F;
constexpr double kCrowd = 12;

[[maybe_unused]] const bool kIsEnrolled = Archive::Enroll<GraphFinder>();

}  // namespace

GraphFinder::GraphFinder(Graph graph, Copies copies, Landmarks landmarks, Widths widths, float error_share,
                         v1::Index::Graph settings)
    : graph_(std::move(graph)),
      copies_(std::move(copies)),
      landmarks_(std::move(landmarks)),
      widths_(std::move(widths)),
      error_share_(error_share),
      settings_(std::move(settings)) {}

void GraphFinder::Transfer(Archive& archive) { archive(graph_, copies_, landmarks_, widths_, error_share_, settings_); }

std::optional<size_t> GraphFinder::WidthFor(size_t k, std::optional<double> recall, double wanted_share) const {
  const bool is_fixed = !recall && settings_.search_width() > 0;
  const std::optional<size_t> width =
      is_fixed ? std::max<size_t>(settings_.search_width(), k) : widths_.For(k, recall.value_or(settings_.recall()));
  if (!width) return std::nullopt;
  const auto kept = static_cast<size_t>(static_cast<double>(*width) / wanted_share);
  return widths_.BeatsScan(kept, static_cast<double>(graph_.keyed.keys.size()) * wanted_share) ? width : std::nullopt;
}

bool GraphFinder::IsTypical(const Arrival& arrival, double wanted_share) const {
  const auto first = std::ranges::find(arrival.pool, arrival.found.front(), NodeOf);
  if (static_cast<double>(first - arrival.pool.begin()) * wanted_share > kCrowd) return false;
  // A product is no length.
  const Ruler ruler = graph_.atlas.codes().frame.ruler();
  return ruler.norm == Norm::kDot ||
         ScoreOf(*first) <= widths_.trials.back().remote * (ruler.norm == Norm::kL2 ? kRemote * kRemote : kRemote);
}

void GraphFinder::Propose(const Pass& pass, Workspace& workspace) const {
  const double share = static_cast<double>(pass.mask.count()) / static_cast<double>(pass.rows.size());
  Walk::IsWanted is_wanted;
  if (share < 1) is_wanted = [&](uint32_t node) { return copies_.ForRows(node, pass.mask, 1, [](uint32_t) {}) > 0; };
  Sifter sifter(graph_.atlas.codes(), copies_, pass);
  const size_t node_work = kSeenWork + graph_.atlas.table().row_bytes() / 16;
  const std::optional<size_t> full_width = WidthFor(pass.k, pass.recall, share);

  const bool has_target = pass.recall || settings_.has_recall();

  Buffer<uint32_t> room;
  const std::vector<Sight> sights = graph_.atlas.SightsOf(sifter.queries(), pass.asks.size(), room);
  std::vector<Trip> trips;
  std::vector<size_t> scanned;
  std::vector<size_t> ks(pass.asks.size());
  const auto plan = [&](size_t i, size_t k) {
    ks[i] = std::min(k, pass.k);
    const std::optional<size_t> width = ks[i] == pass.k ? full_width : WidthFor(k, pass.recall, share);
    // The codes tell nothing of a query that is too far out to have a radius.
    if (width && std::isfinite(sifter.queries().full(i).coded.radius)) {
      const auto kept = static_cast<size_t>(static_cast<double>(*width) / share);
      trips.push_back({.query = i,
                       .sight = sights[i],
                       .width = *width,
                       .most_seen = static_cast<size_t>(kOverrun * widths_.SeenAt(kept)),
                       .most_kept = kOverrun * (kept + 32)});
    } else {
      scanned.push_back(i);
    }
  };
  for (size_t i = 0; i < pass.asks.size(); ++i) plan(i, std::isinf(pass.asks[i].bound) ? pass.k : kFirstInRange);
  while (!trips.empty()) {
    TakeTrips(graph_, is_wanted, std::exchange(trips, {}), [&](const Trip& trip, const Arrival& arrival) {
      workspace.effort.distances += arrival.seen;
      workspace.effort.work += arrival.seen * node_work;
      StopIfCancelled(arrival.seen * node_work);
      const size_t i = trip.query;
      if (arrival.found.empty() || (has_target && !IsTypical(arrival, share))) return scanned.push_back(i);
      if (sifter.Sift(i, arrival.found, error_share_) >= ks[i] && ks[i] < pass.k) plan(i, 4 * ks[i]);
    });
  }
  workspace.effort.scans += scanned.size();
  sifter.Scan(scanned, workspace.effort);
  sifter.Propose(workspace);
}

}  // namespace knn
