#include "core/learn/sweep.h"

#include <algorithm>
#include <limits>
#include <numeric>

#include "core/data/status.h"
#include "core/learn/vote.h"
#include "core/learn/weighting.h"
#include "core/parallel/parallel_for.h"
#include "knn/v1/limits.h"

namespace knn {
namespace {

// The weight of each class so far, in the order of its first ballot, which is all that a vote needs.
class RunningVote {
 public:
  RunningVote(const Voters& voters, v1::TieBreak tie_break, std::span<uint32_t> out)
      : voters_(voters),
        tie_break_(tie_break),
        out_(out),
        places_(voters.examples().labels().size(), Examples::kNone) {}

  // Looks up what the neighbours of a query bring, once for all the passes over them.
  void Load(std::span<const Neighbor> list) {
    brought_.resize(list.size());
    std::ranges::transform(list, brought_.begin(),
                           [&](const Neighbor& one) { return voters_.examples().class_of(voters_.ExampleOf(one)); });
  }

  void Clear() {
    for (const uint32_t number : classes_) places_[number] = Examples::kNone;
    classes_.clear();
    totals_.clear();
  }

  // Counts the neighbours from `first` on, of which there is a weight for each.
  void Add(size_t first, std::span<const double> weights) {
    const uint32_t* const numbers = brought_.data() + first;
    uint32_t* const places = places_.data();
    Ballot* totals = totals_.data();
    for (size_t i = 0; i < weights.size(); ++i) {
      if (weights[i] == 0) continue;
      const uint32_t number = numbers[i];
      if (places[number] == Examples::kNone) [[unlikely]] {
        places[number] = classes_.size();
        classes_.push_back(number);
        totals_.push_back({voters_.examples().labels()[number], 0});
        totals = totals_.data();
      }
      totals[places[number]].weight += weights[i];
    }
  }

  void Write(size_t place) {
    if (classes_.size() <= 1) {
      out_[place] = classes_.empty() ? Examples::kNone : classes_[0];
      return;
    }
    out_[place] = classes_[Elect(totals_, tie_break_).place];
  }

 private:
  const Voters& voters_;
  v1::TieBreak tie_break_;
  std::span<uint32_t> out_;
  std::vector<uint32_t> brought_;  // The class of each neighbour.
  std::vector<uint32_t> places_;   // Of each class among the next two.
  std::vector<uint32_t> classes_;
  std::vector<Ballot> totals_;
};

// The limits on targets, weights and k keep these sums finite.
class RunningMean {
 public:
  RunningMean(const Voters& voters, std::span<double> out)
      : snapshot_(voters.snapshot()), out_(out), sums_(snapshot_.schema().target_count()) {}

  void Load(std::span<const Neighbor> list) {
    brought_.resize(list.size());
    std::ranges::transform(list, brought_.begin(), [&](const Neighbor& one) {
      return snapshot_.points(one.ref).targets_of(one.ref.row).data();
    });
  }

  void Clear() {
    std::ranges::fill(sums_, 0);
    total_ = 0;
  }

  void Add(size_t first, std::span<const double> weights) {
    for (size_t target = 0; target < sums_.size(); ++target) {
      sums_[target] =
          std::inner_product(weights.begin(), weights.end(), brought_.data() + first, sums_[target], std::plus(),
                             [&](double weight, const double* own) { return weight * own[target]; });
    }
    total_ = std::accumulate(weights.begin(), weights.end(), total_);
  }

  void Write(size_t place) {
    for (size_t i = 0; i < sums_.size(); ++i) {
      out_[place * sums_.size() + i] = total_ > 0 ? sums_[i] / total_ : std::numeric_limits<double>::quiet_NaN();
    }
  }

 private:
  const Snapshot& snapshot_;
  std::span<double> out_;
  std::vector<const double*> brought_;  // The targets of each neighbour.
  std::vector<double> sums_;
  double total_ = 0;
};

// Weights are relative to the nearest neighbour, so those of a smaller k are the first of a larger one's, and one pass
// serves them all. Only a sigma that is the median of the k needs a pass for each.
template <typename MakeTally>
void Sweep(const Snapshot& snapshot, const NeighborLists& lists, const VoteGrid& grid, MakeTally make_tally) {
  ParallelFor(lists.size(), 1 + 32'768 / (grid.ks.back() * grid.weightings.size()), [&](size_t begin, size_t end) {
    auto tally = make_tally();
    std::vector<double> distances;
    std::vector<double> own_weights;
    std::vector<double> weights;
    for (size_t query = begin; query < end; ++query) {
      const std::span<const Neighbor> list = lists[query];
      tally.Load(list);
      distances.clear();
      own_weights.clear();
      for (const Neighbor& neighbor : list) {
        distances.push_back(neighbor.distance);
        own_weights.push_back(snapshot.points(neighbor.ref).weight(neighbor.ref.row));
      }
      for (size_t setting = 0; const v1::Weighting& weighting : grid.weightings) {
        const bool depends_on_k = weighting.has_gaussian() && !weighting.gaussian().has_sigma();
        size_t counted = 0;
        for (const uint32_t k : grid.ks) {
          const size_t count = std::min<size_t>(k, list.size());
          if (depends_on_k || k == grid.ks.front()) {
            weights.assign(own_weights.begin(), own_weights.begin() + (depends_on_k ? count : list.size()));
            Weigh(weighting, std::span(distances).first(weights.size()), weights);
            tally.Clear();
            counted = 0;
          }
          tally.Add(counted, std::span(weights).subspan(counted, count - counted));
          counted = count;
          tally.Write(setting++ * lists.size() + query);
        }
      }
    }
  });
}

}  // namespace

absl::StatusOr<std::vector<uint32_t>> ReadKs(const google::protobuf::RepeatedField<uint32_t>& asked, size_t most) {
  KNN_RETURN_IF_ERROR(CheckCount("the number of values of k", asked.size(), most));
  std::vector<uint32_t> ks(asked.begin(), asked.end());
  for (const uint32_t k : ks) {
    if (k == 0 || k > limits::kMaxK) return Invalid("k is {}; expected 1 to {}", k, limits::kMaxK);
  }
  std::ranges::sort(ks);
  ks.erase(std::unique(ks.begin(), ks.end()), ks.end());
  return ks;
}

Predictions::Predictions(const Voters& voters, const NeighborLists& lists, const VoteGrid& grid)
    : queries_(lists.size()), targets_(voters.snapshot().schema().target_count()) {
  if (voters.examples().eligible() == Eligible::kTargeted) {
    values_.resize(grid.size() * queries_ * targets_);
    Sweep(voters.snapshot(), lists, grid, [&] { return RunningMean(voters, values_); });
  } else {
    classes_.resize(grid.size() * queries_);
    Sweep(voters.snapshot(), lists, grid, [&] { return RunningVote(voters, grid.tie_break, classes_); });
  }
}

}  // namespace knn
