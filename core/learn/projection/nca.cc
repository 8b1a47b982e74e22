#include "core/learn/projection/nca.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <limits>
#include <numeric>
#include <utility>

#include "core/data/status.h"
#include "core/learn/dice.h"
#include "core/parallel/parallel_for.h"
#include "knn/v1/limits.h"

namespace knn {
namespace {

using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;

// These three are scikit-learn's. Stopping early is also all that keeps the map from overfitting.
constexpr size_t kIterations = 50;
constexpr size_t kRememberedSteps = 10;
constexpr double kTolerance = 1e-5;
constexpr int kHalvings = 20;
// A step must gain this share of what its slope promises.
constexpr double kSufficientGain = 1e-4;
// Sums are split into a fixed number of lanes, so that they do not depend on the threads.
constexpr Index kLanes = 8;
constexpr Index kBlockPoints = 64;
// A chance this far below the best, in logarithms, is none. That also keeps denormals out of the products.
constexpr double kNoChance = -40;

double Dot(const MatrixXd& a, const MatrixXd& b) { return a.cwiseProduct(b).sum(); }

// A map, with the expected number of points that it classifies correctly and the gradient of that.
struct Position {
  MatrixXd map;
  double gain = 0;
  MatrixXd slope;
};

class Objective {
 public:
  Objective(MatrixXd points, std::vector<uint32_t> classes)
      : points_(std::move(points)), classes_(std::move(classes)) {}

  Position At(MatrixXd map) const {
    const MatrixXd mapped = map * points_;
    std::vector<MatrixXd> pulls(kLanes, MatrixXd::Zero(mapped.rows(), mapped.cols()));
    std::vector<double> gains(kLanes);
    ParallelFor(kLanes, mapped.cols() < 4 * kBlockPoints ? kLanes : 1, [&](size_t begin, size_t end) {
      for (size_t lane = begin; lane < end; ++lane) {
        for (Index first = lane * kBlockPoints; first < mapped.cols(); first += kLanes * kBlockPoints) {
          gains[lane] += AddBlock(mapped, first, pulls[lane]);
        }
      }
    });
    for (Index lane = 1; lane < kLanes; ++lane) pulls[0] += pulls[lane];
    return {.map = std::move(map),
            .gain = std::accumulate(gains.begin(), gains.end(), 0.0),
            .slope = 2 * pulls[0] * points_.transpose()};
  }

 private:
  // Returns the gain of a block of points, and adds half its gradient by each mapped point to `pulls`.
  double AddBlock(const MatrixXd& mapped, Index first, MatrixXd& pulls) const {
    const MatrixXd block = mapped.middleCols(first, std::min(kBlockPoints, mapped.cols() - first));
    // A column for each point of the block: first its negated squared distances, up to a constant.
    MatrixXd weights = 2 * mapped.transpose() * block;
    weights.colwise() -= mapped.colwise().squaredNorm().transpose();
    double gain = 0;
    for (Index i = 0; i < block.cols(); ++i) {
      const std::span<double> column(weights.col(i).data(), weights.rows());
      column[first + i] = -std::numeric_limits<double>::infinity();
      const double nearest = std::ranges::max(column);
      const uint32_t own = classes_[first + i];
      double total = 0;
      double right = 0;
      for (size_t j = 0; j < column.size(); ++j) {
        column[j] = column[j] - nearest > kNoChance ? std::exp(column[j] - nearest) : 0;
        total += column[j];
        right += classes_[j] == own ? column[j] : 0;
      }
      right /= total;
      for (size_t j = 0; j < column.size(); ++j) column[j] *= ((classes_[j] == own ? 1 : 0) - right) / total;
      gain += right;
    }
    // Each column adds up to 0, which spares one term.
    pulls.middleCols(first, block.cols()).noalias() += mapped * weights;
    pulls.noalias() += block * weights.transpose();
    pulls -= mapped * weights.rowwise().sum().asDiagonal();
    return gain;
  }

  MatrixXd points_;
  std::vector<uint32_t> classes_;
};

// One earlier move, and how much the slope fell along it.
struct Step {
  MatrixXd move;
  MatrixXd fall;
};

// L-BFGS's two loops: the slope, corrected for the curvature that the steps have shown.
MatrixXd Direction(MatrixXd slope, const std::deque<Step>& steps) {
  if (steps.empty()) return slope / slope.norm();
  std::vector<double> parts(steps.size());
  for (size_t i = steps.size(); i-- > 0;) {
    parts[i] = Dot(steps[i].move, slope) / Dot(steps[i].move, steps[i].fall);
    slope -= parts[i] * steps[i].fall;
  }
  slope *= Dot(steps.back().move, steps.back().fall) / steps.back().fall.squaredNorm();
  for (size_t i = 0; i < steps.size(); ++i) {
    slope += (parts[i] - Dot(steps[i].fall, slope) / Dot(steps[i].move, steps[i].fall)) * steps[i].move;
  }
  return slope;
}

absl::StatusOr<MatrixXd> Climb(const Objective& objective, MatrixXd start, const Job& job) {
  Position here = objective.At(std::move(start));
  std::deque<Step> steps;
  for (size_t iteration = 0; iteration < kIterations && here.slope.cwiseAbs().maxCoeff() > kTolerance; ++iteration) {
    MatrixXd move = Direction(here.slope, steps);
    Position next;
    for (int halvings = 0;; ++halvings, move /= 2) {
      KNN_RETURN_IF_ERROR(job.Advance(iteration, kIterations));
      if (halvings == kHalvings) return here.map;
      next = objective.At(here.map + move);
      if (next.gain >= here.gain + kSufficientGain * Dot(here.slope, move)) break;
    }
    Step step{.move = std::move(move), .fall = here.slope - next.slope};
    if (Dot(step.move, step.fall) > 0) steps.push_back(std::move(step));
    if (steps.size() > kRememberedSteps) steps.pop_front();
    const bool has_stalled = next.gain - here.gain <= kTolerance * std::max(next.gain, 1.0);
    here = std::move(next);
    if (has_stalled) break;
  }
  return here.map;
}

// As scikit-learn's: the discriminants if there are enough, and otherwise the principal components or the identity.
absl::StatusOr<MatrixXd> FirstMap(const MatrixXd& points, std::span<const uint32_t> classes, size_t components,
                                  const Job& job) {
  if (std::cmp_equal(components, points.rows())) return MatrixXd(MatrixXd::Identity(points.rows(), points.rows()));
  absl::StatusOr<LinearMap> map = Lda(points, classes, components, job);
  if (!map.ok()) map = Pca(points, components, job);
  if (!map.ok()) return map.status();
  return std::move(map->matrix);
}

}  // namespace

absl::StatusOr<LinearMap> Nca(const MatrixXd& points, std::span<const uint32_t> classes, size_t components,
                              const Job& job) {
  // The chances depend on the units. In those of z-scores they start neither all even nor all on the nearest.
  const double per_deviation = std::sqrt(static_cast<double>(points.size())) / points.norm();
  const MatrixXd scaled = per_deviation * points;
  KNN_ASSIGN_OR_RETURN(MatrixXd map, FirstMap(scaled, classes, components, job.Part(0, 0.1)));

  std::vector<uint32_t> sample(classes.size());
  std::iota(sample.begin(), sample.end(), 0);
  sample = Dice(0).Sample(std::move(sample), limits::kNcaPoints);
  std::vector<uint32_t> sample_classes(sample.size());
  std::ranges::transform(sample, sample_classes.begin(), [&](uint32_t point) { return classes[point]; });
  const Objective objective(scaled(Eigen::all, sample), std::move(sample_classes));
  KNN_ASSIGN_OR_RETURN(map, Climb(objective, std::move(map), job.Part(0.1, 1)));
  return LinearMap{.matrix = per_deviation * map, .shares = {}};
}

}  // namespace knn
