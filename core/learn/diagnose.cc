// Diagnose: measures of what harms nearest-neighbour predictions, from one search of every point.
#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <utility>

#include "core/data/status.h"
#include "core/features/fit.h"
#include "core/features/metric_spec.h"
#include "core/learn/dice.h"
#include "core/learn/inputs.h"
#include "core/learn/toolbox.h"
#include "core/learn/voters.h"

namespace knn {
namespace {

constexpr size_t kNeighbors = 10;
constexpr size_t kListedPoints = 20;
constexpr size_t kListedFeatures = 10;
constexpr size_t kContrastPoints = 256;
constexpr size_t kShareCells = size_t{1} << 23;
// The thresholds of v1::Finding.
constexpr double kLowContrast = 1.5;
constexpr double kDominantShare = 0.5;
constexpr double kDominantRatio = 4;
constexpr double kOutlierRanges = 3;
constexpr double kOutlierRatio = 3;
constexpr size_t kImbalance = 3;

double Quantile(std::vector<double> values, double share) {
  const auto place = values.begin() + static_cast<size_t>(share * static_cast<double>(values.size() - 1));
  std::nth_element(values.begin(), place, values.end());
  return *place;
}

// What the search finds around each point. Lengths are not distances, which under cosine are squared.
struct Surroundings {
  std::vector<double> nearest;                   // The length to the nearest that is not a copy, or 0.
  std::vector<double> farthest;                  // That to the last neighbour.
  std::map<uint32_t, Examples::Numbers> places;  // The labelled points that have copies, by the first at their place.
  // Of the logarithms of the farthest length over each nearer one.
  double log_sum = 0;
  double log_count = 0;
};

absl::StatusOr<Surroundings> Survey(const Voters& voters, const Job& job) {
  const Examples& examples = voters.examples();
  Surroundings found;
  const auto visit = [&](std::span<const uint32_t> asked, const NeighborLists& lists) {
    for (size_t query = 0; query < asked.size(); ++query) {
      const std::span<const Neighbor> list = lists[query];
      const double farthest = voters.snapshot().space().LengthOf(list.back().distance);
      double nearest = farthest;
      for (const Neighbor& neighbor : list.first(list.size() - 1)) {
        const double length = voters.snapshot().space().LengthOf(neighbor.distance);
        if (length == 0 || std::isinf(farthest)) continue;
        nearest = std::min(nearest, length);
        found.log_sum += std::log(farthest) - std::log(length);
        ++found.log_count;
      }
      found.nearest.push_back(nearest);
      found.farthest.push_back(farthest);
      // Ties go by id, so every copy finds the first one, however many there are.
      if (list[0].distance == 0 && examples.class_of(asked[query]) != Examples::kNone) {
        found.places[std::min(asked[query], voters.ExampleOf(list[0]))].push_back(asked[query]);
      }
    }
    return absl::OkStatus();
  };
  KNN_RETURN_IF_ERROR(voters.ForEachBatch(examples.All(), kNeighbors, Voters::Without::kItself, 0, job, visit));
  return found;
}

void MeasureContrast(const Voters& voters, const Surroundings& around, v1::Diagnosis& out) {
  const Space& space = voters.snapshot().space();
  const Examples::Numbers sample = Dice(0).Sample(voters.examples().All(), kContrastPoints);
  const Rows rows = voters.examples().GatherRows(sample);
  const Embedding embedding(space, rows);
  std::vector<uint32_t> every(sample.size());
  std::iota(every.begin(), every.end(), 0);
  std::vector<double> position(space.axis_count());
  std::vector<double> distances(sample.size());
  Buffer<double> scratch;
  std::vector<double> contrasts;
  for (const uint32_t row : every) {
    embedding.Measure(embedding.LocateQuery(row, position), every, distances.data(), scratch);
    double total = 0;
    for (const uint32_t other : every) total += other == row ? 0 : space.LengthOf(distances[other]);
    const double contrast = total / static_cast<double>(sample.size() - 1) / around.nearest[sample[row]];
    if (std::isfinite(contrast)) contrasts.push_back(contrast);
  }
  if (contrasts.empty()) return;
  out.set_contrast(Quantile(contrasts, 0.5));
  // Among a handful of points, the nearest is never much nearer than the rest.
  if (out.contrast() < kLowContrast && sample.size() > 2 * kNeighbors) out.add_findings(v1::FINDING_LOW_CONTRAST);
}

// The squared gap between two random points on an axis is twice its variance, on average.
void MeasureShares(const Examples& examples, const Space& space, v1::Diagnosis& out) {
  const Schema& schema = space.schema();
  if (!CanScale(schema.spec()) || schema.spec().metric().has_mahalanobis() || space.fit().has_projection()) return;
  const std::vector<Input> inputs = InputsOf(space);
  if (inputs.empty()) return;
  const Examples::Numbers sample = Dice(0).Sample(examples.All(), kShareCells / inputs.size());
  const Buffer<double> values = ReadInputs(space, examples, sample, /*scaled=*/true);
  const auto count = static_cast<double>(sample.size());
  std::vector<double> means(inputs.size());
  for (size_t i = 0; i < values.size(); ++i)
    means[i % inputs.size()] += (values[i] - values[i % inputs.size()]) / count;
  std::vector<double> variances(schema.feature_count());
  for (size_t i = 0; i < values.size(); ++i) {
    const double gap = values[i] - values[i % inputs.size()] - means[i % inputs.size()];
    variances[inputs[i % inputs.size()].feature] += gap * gap / count;
  }
  std::vector<uint32_t> order(variances.size());
  std::iota(order.begin(), order.end(), 0);
  std::erase_if(order, [&](uint32_t feature) { return variances[feature] == 0; });
  if (order.size() < 2) return;
  std::ranges::stable_sort(order, std::greater(), [&](uint32_t feature) { return variances[feature]; });
  for (const uint32_t feature : std::span(order).first(std::min(order.size(), kListedFeatures))) {
    double others = 0;
    for (const uint32_t other : order) others += other == feature ? 0 : variances[other];
    v1::FeatureShare& share = *out.add_features();
    share.set_name(FeatureName(schema, feature));
    share.set_share(variances[feature] / (variances[feature] + others));
    share.set_even_weight(schema.weight(feature) * std::sqrt(others / static_cast<double>(order.size() - 1)) /
                          std::sqrt(variances[feature]));
  }
  if (out.features(0).share() > std::max(kDominantShare, kDominantRatio * out.features(1).share())) {
    out.add_findings(v1::FINDING_DOMINANT_FEATURE);
  }
}

void FindOutliers(const Voters& voters, const Surroundings& around, v1::Diagnosis& out) {
  std::vector<double> lengths = around.farthest;
  std::erase(lengths, 0);
  if (lengths.empty()) return;
  const double upper = Quantile(lengths, 0.75);
  const double fence = std::max(upper * std::pow(upper / Quantile(lengths, 0.25), kOutlierRanges),
                                kOutlierRatio * Quantile(lengths, 0.5));
  Examples::Numbers outliers = voters.examples().Where([&](uint32_t one) { return around.farthest[one] > fence; });
  std::ranges::stable_sort(outliers, std::greater(), [&](uint32_t one) { return around.farthest[one]; });
  out.set_outlier_count(outliers.size());
  for (const uint32_t one : std::span(outliers).first(std::min(outliers.size(), kListedPoints))) {
    v1::Neighbor& outlier = *out.add_outliers();
    outlier.set_id(std::string(voters.examples().id(one)));
    outlier.set_distance(voters.snapshot().space().DistanceOfLength(around.farthest[one]));
  }
  if (!outliers.empty()) out.add_findings(v1::FINDING_OUTLIERS);
}

void CountClasses(const Examples& examples, v1::Diagnosis& out) {
  const std::vector<Examples::Numbers> members = examples.ByClass(examples.All());
  if (members.empty()) return;
  const auto describe = [&](const Examples::Numbers& own, v1::ClassSize& size) {
    size.set_label(std::string(examples.labels()[examples.class_of(own[0])]));
    size.set_count(own.size());
  };
  describe(*std::ranges::max_element(members, {}, std::ranges::size), *out.mutable_largest_class());
  describe(*std::ranges::min_element(members, {}, std::ranges::size), *out.mutable_smallest_class());
  if (out.largest_class().count() >= kImbalance * out.smallest_class().count()) out.add_findings(v1::FINDING_IMBALANCE);
}

void FindConflicts(const Examples& examples, const Surroundings& around, v1::Diagnosis& out) {
  for (const auto& [first, copies] : around.places) {
    const uint32_t usual = examples.class_of(copies[0]);
    if (std::ranges::all_of(copies, [&](uint32_t one) { return examples.class_of(one) == usual; })) continue;
    out.set_conflict_count(out.conflict_count() + copies.size());
    for (const uint32_t one : copies) {
      if (std::cmp_less(out.conflict_ids_size(), kListedPoints)) out.add_conflict_ids(std::string(examples.id(one)));
    }
  }
  if (out.conflict_count() > 0) out.add_findings(v1::FINDING_CONFLICTING_DUPLICATES);
}

Voters VotersWithLengths(const Examples& examples) {
  if (!examples.schema().spec().metric().has_dot()) return Voters(examples);
  v1::Metric euclidean;
  euclidean.mutable_euclidean();
  const auto schema = ExactSchema(examples.schema(), euclidean).value();
  return {examples, examples.All(), std::make_shared<Space>(schema, examples.snapshot().space().fit()),
          examples.size()};
}

}  // namespace

absl::StatusOr<v1::Diagnosis> Diagnose(const Snapshot& snapshot, const Job& job) {
  const Examples examples(snapshot, Examples::Which::kAll);
  if (examples.size() < 2) {
    return Error(absl::StatusCode::kFailedPrecondition, "a diagnosis needs 2 points, and there are {}",
                 examples.size());
  }
  if (NeedsFit(snapshot.schema()) && snapshot.space().fit().features().empty()) {
    return absl::FailedPreconditionError("the collection has no fit yet; wait for it to settle");
  }
  const Voters voters = VotersWithLengths(examples);
  KNN_ASSIGN_OR_RETURN(const Surroundings around, Survey(voters, job.Part(0, 1, "diagnosing")));
  v1::Diagnosis out;
  out.set_point_count(examples.size());
  // Levina and Bickel's estimate, pooled over the points.
  if (around.log_sum > 0) out.set_intrinsic_dimension(around.log_count / around.log_sum);
  MeasureContrast(voters, around, out);
  MeasureShares(examples, voters.snapshot().space(), out);
  FindOutliers(voters, around, out);
  CountClasses(examples, out);
  FindConflicts(examples, around, out);
  return out;
}

}  // namespace knn
