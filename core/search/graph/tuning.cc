#include "core/search/graph/tuning.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

namespace knn {
namespace {

constexpr size_t kNarrowest = 4;
constexpr size_t kWidest = 8192;
// Widths are tried up to this recall, or the index's if that is higher.
constexpr double kTriedRecall = 0.995;
constexpr size_t kGroup = 16;
constexpr size_t kTypicalK = 10;
constexpr double kSpareShare = 0.4;
// It must leave less than this share of the work, as it costs more at a higher recall.
constexpr double kWorthSparing = 0.95;

Widths TryUntil(const Graph& graph, const Exam& exam, std::span<const size_t> ks, double recall) {
  Widths widths;
  const auto is_enough = [&](size_t k) { return widths.For(k, recall).has_value(); };
  for (size_t width = kNarrowest; width <= kWidest; width += width / 2) {
    const Widths::Trial& trial = widths.trials.emplace_back(TryWidth(graph, exam, width));
    if (!widths.BeatsScan(width, static_cast<double>(graph.keyed.keys.size())) || std::ranges::all_of(ks, is_enough) ||
        std::ranges::min(trial.recalls) == 1) {
      break;
    }
  }
  return widths;
}

}  // namespace

Widths::Trial TryWidth(const Graph& graph, const Exam& exam, size_t width) {
  const size_t count = exam.asks().size();
  std::vector<Widths::Trial> each(count);
  ParallelFor((count + kGroup - 1) / kGroup, 1, [&](size_t begin, size_t end) {
    CodedQueries queries(graph.atlas.codes(), kGroup);
    Buffer<uint32_t> room;
    std::vector<uint32_t> places;
    for (size_t first = begin * kGroup; first < end * kGroup; first += kGroup) {
      std::vector<Trip> trips(std::min(kGroup, count - first));
      queries.Encode(exam.asks().subspan(first, trips.size()));
      const std::vector<Sight> sights = graph.atlas.SightsOf(queries, trips.size(), room);
      for (size_t i = 0; i < trips.size(); ++i)
        trips[i] = {.query = i, .sight = sights[i], .width = width, .absent = exam.node(first + i)};
      TakeTrips(graph, nullptr, trips, [&](const Trip& trip, const Arrival& arrival) {
        exam.Mark(first + trip.query, arrival.found, places);
        Widths::Trial& one = each[first + trip.query];
        one.seen = static_cast<double>(arrival.seen);
        if (!arrival.pool.empty()) one.remote = ScoreOf(arrival.pool[std::min<size_t>(arrival.pool.size(), 10) - 1]);
        std::ranges::transform(Widths::kKs, one.recalls.begin(), [&](size_t k) { return RecallOf(places, k); });
      });
    }
  });

  Widths::Trial trial{.width = width};
  const auto queries = static_cast<double>(count);
  for (const Widths::Trial& one : each) trial.seen += one.seen / queries;
  for (size_t column = 0; column < Widths::kKs.size(); ++column) {
    double missed = 0;
    // One more miss is assumed, as seeing none does not show that there are none.
    double squares = std::pow(Widths::kKs[column], -2);
    for (const Widths::Trial& one : each) {
      missed += 1 - one.recalls[column];
      squares += std::pow(1 - one.recalls[column], 2);
    }
    trial.recalls[column] = 1 - missed / queries;
    trial.doubts[column] = std::sqrt(squares - missed * missed / queries) / queries;
  }
  const auto high = each.begin() + count * 199 / 200;
  std::ranges::nth_element(each, high, {}, &Widths::Trial::remote);
  trial.remote = high->remote;
  return trial;
}

Widths TryWidths(const Graph& graph, const Exam& exam, double recall) {
  return TryUntil(graph, exam, Widths::kKs, std::max(recall, kTriedRecall));
}

void ChooseSpare(Graph& graph, const Exam& exam, double recall) {
  if (!graph.atlas.codes().prefixes) return;
  const auto bytes_read = [&](double spare_share) {
    graph.spare_share = spare_share;
    const std::optional<size_t> width = TryUntil(graph, exam, std::array{kTypicalK}, recall).For(kTypicalK, recall);
    if (!width) return std::numeric_limits<double>::infinity();
    return TryWidth(graph, exam, *width).seen * static_cast<double>(graph.atlas.table().row_bytes()) +
           static_cast<double>(*width * PaddedAxes(graph.atlas.codes().frame.axes()));
  };
  graph.spare_share = bytes_read(kSpareShare) < kWorthSparing * bytes_read(0) ? kSpareShare : 0;
}

}  // namespace knn
