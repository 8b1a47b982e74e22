#include "core/learn/predict.h"

#include <atomic>
#include <limits>
#include <vector>

#include "core/learn/average.h"
#include "core/learn/vote.h"
#include "core/learn/weighting.h"
#include "core/parallel/parallel_for.h"

namespace knn {
namespace {

// About a millisecond's work.
constexpr size_t kPollObservations = size_t{1} << 15;

// Calls `use(query, weights)` on all cores, for each query that does not abstain. `factor(neighbor)` multiplies the
// point's own weight.
template <typename Factor, typename Use>
void ForEachWeighed(const Sources& sources, const NeighborLists& lists, const v1::Weighting& weighting, Factor factor,
                    Use use) {
  ParallelFor(lists.size(), 4096 * lists.size() / (lists.neighbors.size() + 1), [&](size_t begin, size_t end) {
    std::vector<double> distances;
    std::vector<double> weights;
    for (size_t query = begin; query < end; ++query) {
      distances.clear();
      weights.clear();
      for (const Neighbor& neighbor : lists[query]) {
        distances.push_back(neighbor.distance);
        weights.push_back(sources.points(neighbor.ref).weight(neighbor.ref.row) * factor(neighbor));
      }
      if (Weigh(weighting, distances, weights)) use(query, weights);
    }
  });
}

}  // namespace

LabelCounts CountLabels(const Snapshot& snapshot) {
  LabelCounts totals;
  for (const SegmentView& view : snapshot.views()) {
    const CodedColumn& labels = view.segment().points().labels;
    const std::vector<uint32_t>& counts = view.label_counts();
    for (size_t code = 0; code < counts.size(); ++code) {
      if (counts[code] > 0) totals[labels.dictionary[code]] += counts[code];
    }
  }
  return totals;
}

ClassWeights BalancedWeights(const LabelCounts& counts) {
  uint64_t labeled = 0;
  for (const auto& [label, count] : counts) labeled += count;
  const double share = static_cast<double>(labeled) / static_cast<double>(counts.size());
  ClassWeights weights;
  for (const auto& [label, count] : counts) weights[label] = share / static_cast<double>(count);
  return weights;
}

void Classify(const Sources& sources, const NeighborLists& lists, const v1::Weighting& weighting,
              const ClassWeights& class_weights, v1::TieBreak tie_break, v1::ClassificationBatch& out) {
  const auto label_of = [&](const Neighbor& neighbor) { return sources.points(neighbor.ref).labels[neighbor.ref.row]; };
  const auto class_weight = [&](const Neighbor& neighbor) {
    if (class_weights.empty()) return 1.0;
    const auto found = class_weights.find(label_of(neighbor));
    return found == class_weights.end() ? 1.0 : found->second;
  };
  std::vector<Ballot> ballots(lists.neighbors.size());
  std::vector<Tally> tallies(lists.size(), {.label_count = 0, .tied = false});
  ForEachWeighed(sources, lists, weighting, class_weight, [&](size_t query, std::span<const double> weights) {
    const std::span<Ballot> own = std::span(ballots).subspan(lists.starts[query], weights.size());
    for (size_t i = 0; i < own.size(); ++i) own[i] = {label_of(lists[query][i]), weights[i]};
    tallies[query] = Vote(own, tie_break);
  });

  absl::flat_hash_map<std::string_view, uint32_t> indexes;
  for (size_t query = 0; query < lists.size(); ++query) {
    out.add_counts(tallies[query].label_count);
    out.add_tied(tallies[query].tied);
    for (const Ballot& share : std::span(ballots).subspan(lists.starts[query], tallies[query].label_count)) {
      const auto [entry, added] = indexes.try_emplace(share.label, indexes.size());
      if (added) out.add_labels(std::string(share.label));
      out.add_label_indexes(entry->second);
      out.add_probabilities(share.weight);
    }
  }
}

absl::Status Regress(const Sources& sources, const NeighborLists& lists, const v1::Weighting& weighting,
                     v1::Average average, const IsCancelled& is_cancelled, v1::RegressionBatch& out) {
  const size_t targets = sources.target_count();
  out.set_target_count(targets);
  out.mutable_values()->Resize(lists.size() * targets, std::numeric_limits<double>::quiet_NaN());
  *out.mutable_deviations() = out.values();
  out.mutable_abstained()->Resize(lists.size(), true);
  std::atomic<bool> cancelled = false;
  const auto no_factor = [](const Neighbor& /*neighbor*/) { return 1.0; };
  ForEachWeighed(sources, lists, weighting, no_factor, [&](size_t query, std::span<const double> weights) {
    const size_t poll_every = 1 + kPollObservations / (weights.size() * targets);
    if (is_cancelled && (query + 1) % poll_every == 0 && is_cancelled()) cancelled = true;
    if (cancelled) return;
    std::vector<Observation> observations(weights.size());
    for (size_t target = 0; target < targets; ++target) {
      for (size_t i = 0; i < weights.size(); ++i) {
        const RowRef ref = lists[query][i].ref;
        observations[i] = {sources.points(ref).targets_of(ref.row)[target], weights[i]};
      }
      const Estimate estimate = Average(observations, average);
      out.set_values(query * targets + target, estimate.value);
      out.set_deviations(query * targets + target, estimate.deviation);
    }
    out.set_abstained(query, false);
  });
  return cancelled ? absl::CancelledError("the regression was cancelled") : absl::OkStatus();
}

}  // namespace knn
