#include "core/learn/projection/linear.h"

#include <Eigen/Eigenvalues>
#include <algorithm>
#include <utility>

#include "core/data/status.h"
#include "core/parallel/parallel_for.h"

namespace knn {
namespace {

using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;

constexpr double kUsualVariance = 0.95;
// Among variances that are each 1, less than this is rounding.
constexpr double kNoVariance = 1e-8;
// A deviation within the classes below this share of an input's size is that of rounding their means.
constexpr double kNoDeviation = 1e-12;
constexpr Index kPanelRows = 64;
constexpr Index kBlockPoints = 4096;

struct Spectrum {
  VectorXd values;   // From the largest down.
  MatrixXd vectors;  // In rows.
};

// That of `points` times its transpose, over `divisor`. Each cell adds in one order, whatever the threads.
absl::StatusOr<Spectrum> ScatterSpectrum(const MatrixXd& points, double divisor, const Job& job) {
  const Index rows = points.rows();
  MatrixXd scatter = MatrixXd::Zero(rows, rows);
  for (Index first = 0; first < points.cols(); first += kBlockPoints) {
    KNN_RETURN_IF_ERROR(job.Advance(first, points.cols()));
    const auto block = points.middleCols(first, std::min(kBlockPoints, points.cols() - first));
    ParallelFor((rows + kPanelRows - 1) / kPanelRows, 1, [&](size_t begin, size_t end) {
      for (Index top = begin * kPanelRows; top < std::min<Index>(end * kPanelRows, rows); top += kPanelRows) {
        const Index height = std::min(kPanelRows, rows - top);
        scatter.block(top, 0, height, top + height).noalias() +=
            block.middleRows(top, height) * block.topRows(top + height).transpose();
      }
    });
  }
  scatter /= divisor;
  const Eigen::SelfAdjointEigenSolver<MatrixXd> solver(scatter);  // It reads only the lower triangle.
  return Spectrum{.values = solver.eigenvalues().reverse().cwiseMax(0),
                  .vectors = solver.eigenvectors().transpose().colwise().reverse()};
}

LinearMap MapOf(MatrixXd matrix, const VectorXd& variances) {
  LinearMap map{.matrix = std::move(matrix), .shares = {}};
  const double total = variances.sum();
  for (Index row = 0; row < map.matrix.rows(); ++row) {
    if (map.matrix.row(row).maxCoeff() < -map.matrix.row(row).minCoeff()) map.matrix.row(row) *= -1;
    map.shares.push_back(total > 0 ? variances[row] / total : 0);
  }
  return map;
}

}  // namespace

absl::StatusOr<LinearMap> Pca(const MatrixXd& points, size_t components, const Job& job) {
  KNN_ASSIGN_OR_RETURN(const Spectrum spectrum, ScatterSpectrum(points, 1, job));
  double missing = components == 0 ? kUsualVariance * spectrum.values.sum() : 0;
  while (missing > 0) missing -= spectrum.values[components++];
  return MapOf(spectrum.vectors.topRows(components), spectrum.values);
}

absl::StatusOr<LinearMap> Lda(const MatrixXd& points, std::span<const uint32_t> classes, size_t components,
                              const Job& job) {
  const Index class_count = std::ranges::max(classes) + 1;
  if (std::cmp_greater_equal(components, class_count)) {
    return Invalid("LDA is asked for {} components, but {} classes have at most {}", components, class_count,
                   class_count - 1);
  }
  VectorXd sizes = VectorXd::Zero(class_count);
  MatrixXd means = MatrixXd::Zero(points.rows(), class_count);
  for (Index i = 0; i < points.cols(); ++i) {
    ++sizes[classes[i]];
    means.col(classes[i]) += points.col(i);
  }
  means.array().rowwise() /= sizes.transpose().array();

  // Whiten the scatter within the classes, by way of its correlations so that the inputs' units do not matter.
  MatrixXd within = points;
  for (Index i = 0; i < points.cols(); ++i) within.col(i) -= means.col(classes[i]);
  const auto freedom = static_cast<double>(std::max<Index>(points.cols() - class_count, 1));
  VectorXd per_deviation(points.rows());
  const VectorXd gaps = within.rowwise().norm();
  const VectorXd reaches = points.rowwise().norm();
  for (Index row = 0; row < points.rows(); ++row) {
    per_deviation[row] = gaps[row] > kNoDeviation * reaches[row] ? std::sqrt(freedom) / gaps[row] : 0;
  }
  within.array().colwise() *= per_deviation.array();
  KNN_ASSIGN_OR_RETURN(const Spectrum inner, ScatterSpectrum(within, freedom, job.Part(0, 0.9)));
  const Index rank = (inner.values.array() > kNoVariance).count();
  if (rank == 0 || std::cmp_greater(components, rank)) {
    return Error(absl::StatusCode::kFailedPrecondition,
                 "the points vary within their classes in {} directions, which is too few for LDA", rank);
  }
  MatrixXd whitening = inner.vectors.topRows(rank);
  whitening.array().colwise() /= inner.values.head(rank).array().sqrt();
  whitening.array().rowwise() *= per_deviation.transpose().array();

  // There, the discriminants are the principal components of the classes' means.
  means.array().rowwise() *= sizes.transpose().array().sqrt();
  KNN_ASSIGN_OR_RETURN(const Spectrum outer, ScatterSpectrum(whitening * means, 1, job.Part(0.9, 1)));
  const MatrixXd directions = outer.vectors.topRows(components > 0 ? components : std::min(class_count - 1, rank));
  return MapOf(directions * whitening, outer.values);
}

}  // namespace knn
